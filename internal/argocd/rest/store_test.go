package rest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// script maps "METHOD uri", with the uri below /api/v1, to a response. Any other request fails the test.
type script map[string]response

// client also returns the number of requests so far for each key of the script.
func (s script) client(t *testing.T) (*Client, map[string]int) {
	t.Helper()
	counts := map[string]int{}
	return clientFor(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		key := r.Method + " " + strings.TrimSuffix(strings.TrimPrefix(r.URL.RequestURI(), "/api/v1"), "?")
		counts[key]++
		answer, expected := s[key]
		if !expected {
			t.Fatalf("unexpected request %s", key)
		}
		answer.write(w, r)
	}), counts
}

const (
	getApp     = "GET /applications/web?appNamespace=argocd"
	listApp    = "GET /applications?appNamespace=argocd&name=web"
	canGetAll  = "GET /account/can-i/applications/get/%2A/*"
	canGetTeam = "GET /account/can-i/applications/get/team/*"
	appJSON    = `{"metadata":{"name":"web","namespace":"argocd","uid":"1"}}`
)

var (
	appRef  = kinds.Application.Named("argocd", "web")
	noItems = ok(`{"metadata":{"resourceVersion":"7"},"items":null}`)
	yes     = ok(`{"value":"yes"}`)
	no      = ok(`{"value":"no"}`)
)

func TestForbiddenApplication(t *testing.T) {
	projects := ok(`{"items":[{"metadata":{"name":"team"}}]}`)
	for name, c := range map[string]struct {
		script script
		want   kube.Class
	}{
		"it exists if a list has it":     {script{listApp: ok(`{"items":[` + appJSON + `]}`)}, kube.OK},
		"it is gone if we may read all":  {script{listApp: noItems, canGetAll: yes}, kube.Gone},
		"or may read those of a project": {script{listApp: noItems, canGetAll: no, "GET /projects": projects, canGetTeam: yes}, kube.Gone},
		"no permission is no proof":      {script{listApp: noItems, canGetAll: no, "GET /projects": projects, canGetTeam: no}, kube.Forbidden},
		"a failed list is no proof":      {script{listApp: {503, ""}}, kube.Transient},
		"a failed can-i is no proof":     {script{listApp: noItems, canGetAll: {503, ""}}, kube.Transient},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.script[getApp] = denied
				client, _ := c.script.client(t)
				obj, err := client.Get(t.Context(), appRef)
				if kube.Classify(err) != c.want || (err == nil && kube.RefOf(obj) != appRef) {
					t.Errorf("got %v, %v (class %d), want class %d", obj, err, kube.Classify(err), c.want)
				}
			})
		})
	}
}

func TestSyncIsNotRepeated(t *testing.T) {
	const sync = "POST /applications/web/sync?appNamespace=argocd"
	client, counts := script{getApp: ok(appJSON), sync: {502, ""}}.client(t)
	_, err := client.Patch(t.Context(), appRef, kube.Fields{"operation": kube.Fields{"sync": kube.Fields{}}})
	if err == nil || counts[sync] != 1 {
		t.Errorf("got %v after %d syncs, want an error after 1", err, counts[sync])
	}
}

func TestReplacedApplicationIsNotWritten(t *testing.T) {
	client, _ := script{getApp: ok(appJSON)}.client(t)
	if err := client.Delete(t.Context(), appRef, "2"); kube.Classify(err) != kube.Conflict {
		t.Errorf("Delete: got %v, want a conflict", err)
	}
	if _, err := client.Patch(t.Context(), appRef, kube.Fields{"metadata": kube.Fields{"uid": "2"}}); kube.Classify(err) != kube.Conflict {
		t.Errorf("Patch: got %v, want a conflict", err)
	}
}

func TestSecretsFromClustersAndRepositories(t *testing.T) {
	const server = "https://edge.example.com/a+b"
	client, counts := script{
		"GET /clusters": ok(`{"items":[{"server":"https://kubernetes.default.svc","name":"in-cluster"},
			{"server":"` + server + `","name":"edge","labels":{"env":"prod"},"namespaces":["a","b"],"shard":2}]}`),
		"GET /clusters?server=" + url.QueryEscape(server): ok(`{"metadata":{},"items":[{"server":"` + server + `","name":"edge"}]}`),
		"GET /repositories": ok(`{"items":[{"repo":"git@example.com:a/b.git","name":"charts","project":"a&b",
			"insecure":true,"inheritedCreds":true,"connectionState":{"status":"Successful"}}]}`),
		"GET /repositories/git%40example.com%3Aa%2Fb.git?appProject=a%26b":    ok(`{"repo":"git@example.com:a/b.git","project":"a&b"}`),
		"DELETE /clusters/https%3A%2F%2Fedge.example.com%2Fa%2Bb":             ok(`{}`),
		"DELETE /repositories/git%40example.com%3Aa%2Fb.git?appProject=a%26b": ok(`{}`),
	}.client(t)
	secrets, _, err := client.List(t.Context(), kube.Query{Type: kube.Secret})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]map[string]string{}
	for _, secret := range secrets {
		entries := secret.GetLabels()
		for key := range kube.Map(secret.Object, "data") {
			entries[key] = kube.SecretValue(secret, key)
		}
		got[secret.GetName()] = entries
		if err := client.Delete(t.Context(), kube.RefOf(secret), ""); err != nil {
			t.Error(err)
		}
	}
	want := map[string]map[string]string{
		argocd.RESTSecretName(server): {
			kinds.SecretTypeLabel: "cluster", "env": "prod", "server": server, "name": "edge", "namespaces": "a,b", "shard": "2",
		},
		argocd.Repository{URL: "git@example.com:a/b.git", Project: "a&b"}.RESTName(): {
			kinds.SecretTypeLabel: "repository", "url": "git@example.com:a/b.git", "name": "charts", "project": "a&b", "insecure": "true",
			argocd.InheritsKey: "true",
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("labels and data (-want +got):\n%s", diff)
	}
	if len(counts) != 6 {
		t.Errorf("not every scripted request was made: %v", counts)
	}
}

func FuzzEscapeSegment(f *testing.F) {
	for _, seed := range []string{"https://host:6443/path", "a b+c", "../x", "a?b=c#d", "100%", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escapeSegment(text)
		asQuery, _ := url.QueryUnescape(escaped)
		asPath, _ := url.PathUnescape(escaped)
		if strings.ContainsAny(escaped, "/?#") || asQuery != text || asPath != text {
			t.Errorf("%q is escaped as %q, which decodes as %q and %q", text, escaped, asQuery, asPath)
		}
	})
}
