package otherstate

import (
	"strconv"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	const secret = "hunter2"
	for _, seed := range []string{
		`{"metadata": [{"name": "a", "labels": {"argocd.argoproj.io/secret-type": "cluster"}}], "data": {"server": "s", "config": "` + secret + `"}}`,
		`{"yaml_body": "kind: Secret\nstringData: {a: ` + secret + `, a: b}"}`, `{"manifest": {"value": {"kind": 1}}}`, `{"server": "s", "config": [{"bearer_token": "` + secret + `"}]}`, `null`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, state []byte) {
		for typeName := range readers {
			r, err := Read(typeName, state)
			if err != nil && strings.Contains(err.Error(), secret) {
				t.Errorf("%s: the error quotes the state: %v", typeName, err)
			}
			if err == nil && (r.Kind == "" || r.Name+r.url() == "" || (len(r.Managers) == 0 && r.Own == nil)) {
				t.Errorf("%s: %+v names no object", typeName, r)
			}
		}
	})
}

func TestReadFindsTheUID(t *testing.T) {
	const manifest = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "uid": "pasted"}}`
	for typeName, state := range map[string]string{
		"argocd_application":     `{"metadata": [{"name": "a", "uid": "1"}]}`,
		"argocd_application_set": `{"metadata": [{"name": "a", "uid": "1"}]}`,
		"argocd_project":         `{"id": "a", "metadata": [{"name": "a", "namespace": "argocd", "uid": "1", "generation": 2}], "spec": [{}]}`,
		"kubernetes_secret_v1":   `{"metadata": [{"name": "a", "uid": "1"}]}`,
		"kubernetes_manifest":    `{"manifest": {"value": ` + manifest + `}, "object": {"value": {"metadata": {"uid": "1"}}}}`,
		"kubectl_manifest":       `{"yaml_body": ` + strconv.Quote(manifest) + `, "uid": "at first", "live_uid": "1"}`,
	} {
		if r, err := Read(typeName, []byte(state)); err != nil || r.UID != "1" {
			t.Errorf("%s gave the UID %q and the error %v", typeName, r.UID, err)
		}
	}
}

func TestReadRefusesAURLWithACredential(t *testing.T) {
	for typeName, attribute := range map[string]string{
		"argocd_cluster": "server", "argocd_repository": "repo", "argocd_repository_credentials": "url",
	} {
		_, err := Read(typeName, []byte(`{"`+attribute+`": "https://ann:hunter2@example.com"}`))
		if err == nil || !strings.Contains(err.Error(), "holds a credential") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v, want one that does not quote the password", typeName, err)
		}
	}
}

func TestReadFindsARepository(t *testing.T) {
	const url = "git@example.com:team"
	for typeName, c := range map[string]struct {
		state string
		want  Repository
	}{
		"argocd_repository":             {`{"repo": "` + url + `", "project": "a", "name": "Team"}`, Repository{URL: url, Project: "a"}},
		"argocd_repository_credentials": {`{"url": "` + url + `"}`, Repository{URL: url, Template: true}},
		"kubernetes_secret_v1": {
			`{"metadata": [{"name": "a", "labels": {"argocd.argoproj.io/secret-type": "repo-creds"}}], "data": {"url": "` + url + `"}}`,
			Repository{URL: url, Template: true},
		},
	} {
		if r, err := Read(typeName, []byte(c.state)); err != nil || r.Repository == nil || *r.Repository != c.want {
			t.Errorf("%s gave %+v and the error %v, want %+v", typeName, r.Repository, err, c.want)
		}
	}
}
