package rest

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// write is a request other than a GET, without the fields of its body that are null or empty text.
type write struct {
	Request string
	Body    kube.Fields
}

// recordWrites answers each GET with read, and each other request with written.
func recordWrites(t *testing.T, read, written response) (*Client, *[]write) {
	t.Helper()
	var writes []write
	return clientFor(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			read.write(w, r)
			return
		}
		var body kube.Fields
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		for key, value := range body {
			if value == nil || value == "" {
				delete(body, key)
			}
		}
		writes = append(writes, write{r.Method + " " + strings.TrimPrefix(r.URL.RequestURI(), "/api/v1"), body})
		written.write(w, r)
	}), &writes
}

func wantWrites(t *testing.T, got *[]write, want ...write) {
	t.Helper()
	if diff := cmp.Diff(want, *got); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func TestClusterWrites(t *testing.T) {
	client, writes := recordWrites(t, edgeList, ok(`{"server":"`+edgeServer+`","name":"edge"}`))
	created, err := client.Create(t.Context(), edgeSecret())
	if err != nil || kube.RefOf(created) != edgeRef || kube.SecretValue(created, "config") != "" {
		t.Fatalf("got %v, %v, want the cluster's Secret without its credential", created, err)
	}
	relabel := kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{"env": "prod"}}}
	for _, patch := range []kube.Fields{relabel, edgeSecret().Object} {
		if _, err := client.Patch(t.Context(), edgeRef, patch); err != nil {
			t.Fatal(err)
		}
	}
	const put = "PUT /clusters/https%3A%2F%2Fedge.example.com"
	whole := kube.Fields{
		"server": edgeServer, "name": "edge", "clusterResources": false, "labels": kube.Fields{}, "config": kube.Fields{"bearerToken": "marker"},
	}
	wantWrites(t, writes,
		write{"POST /clusters", whole},
		// Without a credential, an update of all fields would erase the stored one.
		write{put + "?updatedFields=labels&updatedFields=annotations", kube.Fields{
			"server": edgeServer, "name": "edge", "clusterResources": false, "labels": kube.Fields{"env": "prod"},
		}},
		write{put, whole})
}

func TestRepositoryWrites(t *testing.T) {
	const stored = `{"repo":"https://git.example.com/charts","name":"charts"}`
	client, writes := recordWrites(t, ok(`{"metadata":{},"items":[`+stored+`]}`), ok(stored))
	if _, err := client.Create(t.Context(), repositorySecret()); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Patch(t.Context(), repositoryRef, repositorySecret().Object); err != nil {
		t.Fatal(err)
	}
	body := kube.Fields{"repo": "https://git.example.com/charts", "name": "charts", "password": "marker", "insecure": true, "githubAppID": 12.0}
	wantWrites(t, writes, write{"POST /repositories?upsert=false", body}, write{"POST /repositories?upsert=true", body})
}

func TestApplicationSetUpsert(t *testing.T) {
	const mark = lifecycle.MarkPrefix + "unfinished-update"
	live := ok(`{"metadata":{"name":"web","namespace":"argocd","uid":"1","resourceVersion":"7","managedFields":[{"manager":"a"}],
		"annotations":{"` + mark + `":"me","theirs":"kept"}},"spec":{"goTemplate":true,"generators":[]},"status":{"conditions":[]}}`)
	client, writes := recordWrites(t, live, live)
	_, err := client.Patch(t.Context(), setRef, kube.Fields{
		"metadata": kube.Fields{"uid": "1", "annotations": kube.Fields{mark: nil}}, "spec": kube.Fields{"goTemplate": nil},
	})
	if err != nil {
		t.Fatal(err)
	}
	refresh := kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{kinds.SetRefreshAnnotation: "true"}}}
	if _, err := client.Patch(t.Context(), setRef, refresh); kube.Classify(err) != kube.Unsupported {
		t.Errorf("a refresh would rewrite the spec, and must be refused: got %v", err)
	}
	wantWrites(t, writes, write{"POST /applicationsets?upsert=true", kube.Fields{
		"apiVersion": setRef.APIVersion, "kind": setRef.Kind, "spec": kube.Fields{"generators": []any{}},
		"metadata": kube.Fields{"name": "web", "namespace": "argocd", "annotations": kube.Fields{mark: lifecycle.Erased, "theirs": "kept"}},
	}})
}

func TestOnlyTheFirstReadOfAClusterListsThemAll(t *testing.T) {
	const listOne = "GET /clusters?server=https%3A%2F%2Fedge.example.com"
	client, counts := script{"GET /clusters": edgeList, listOne: edgeList}.client(t)
	byName := listing(kube.Query{Type: kube.Secret, Fields: "metadata.name=" + edgeRef.Name})
	for _, read := range []request{getting(edgeRef), getting(edgeRef), byName} {
		if err := read(t.Context(), client); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(map[string]int{"GET /clusters": 1, listOne: 2}, counts); diff != "" {
		t.Errorf("requests (-want +got):\n%s", diff)
	}
}
