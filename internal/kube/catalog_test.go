package kube

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func TestCatalog(t *testing.T) {
	const (
		verbs = `"verbs":["list","delete"]`
		core  = `{"groupVersion":"v1","resources":[{"name":"pods","kind":"Pod","namespaced":true,` + verbs + `},
			{"name":"pods/eviction","kind":"Eviction",` + verbs + `},{"name":"bindings","kind":"Binding","verbs":["create"]}]}`
		legacy = `{"kind":"APIGroupList","groups":[{"versions":[{"groupVersion":"example.com/v2"}]}]}`
	)
	pod := CatalogKind{Type: Type{"v1", "Pod"}, Namespaced: true, Plural: "pods"}
	bucket := CatalogKind{Type{"example.com/v2", "Bucket"}, true, []string{"managed"}, "buckets"}
	for name, c := range map[string]struct {
		documents map[string]string
		want      Catalog
		failure   string
	}{
		"the first version is preferred, and a stale API is named": {
			documents: map[string]string{"/api/v1": core, "/apis": `{"kind":"APIGroupDiscoveryList","items":[
				{"metadata":{"name":"metrics.k8s.io"},"versions":[{"version":"v1beta1","freshness":"Stale"}]},
				{"metadata":{"name":"example.com"},"versions":[
					{"version":"v2","resources":[{"resource":"buckets","responseKind":{"kind":"Bucket"},"scope":"Namespaced","categories":["managed"],` + verbs + `}]},
					{"version":"v1","resources":[{"responseKind":{"kind":"Bucket"},` + verbs + `},{"responseKind":{"kind":"Queue"},` + verbs + `}]}]}]}`},
			want: Catalog{Kinds: []CatalogKind{pod, bucket, {Type: Type{"example.com/v1", "Queue"}}}, Silent: []string{"metrics.k8s.io/v1beta1"}},
		},
		"an older server is asked about each API": {
			documents: map[string]string{"/api/v1": core, "/apis": legacy, "/apis/example.com/v2": `{"groupVersion":"example.com/v2",
				"resources":[{"name":"buckets","kind":"Bucket","namespaced":true,"categories":["managed"],` + verbs + `}]}`},
			want: Catalog{Kinds: []CatalogKind{pod, bucket}},
		},
		"an API that fails is named":           {documents: map[string]string{"/api/v1": core, "/apis": legacy}, failure: "the API example.com/v2"},
		"other JSON is not an empty cluster":   {documents: map[string]string{"/api/v1": core, "/apis": `{}`}, failure: "not from a Kubernetes API"},
		"other JSON is not an empty API group": {documents: map[string]string{"/api/v1": `{}`, "/apis": legacy}, failure: "not from a Kubernetes API"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				got, err := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
					if c.documents[r.URL.Path] == "" {
						http.NotFound(w, r)
						return
					}
					w.Header().Set("Content-Type", "application/json")
					_, _ = io.WriteString(w, c.documents[r.URL.Path])
				}).Catalog(t.Context())
				if (err != nil) != (c.failure != "") || (err != nil && !strings.Contains(err.Error(), c.failure)) {
					t.Fatalf("got the error %v, want %q", err, c.failure)
				}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}
