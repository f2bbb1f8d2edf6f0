package kube

import (
	"io"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAProbeNeedsDiscoveryOnlyIfItFails(t *testing.T) {
	const path = "/api/v1/namespaces/default"
	for name, c := range map[string]struct {
		answer string
		class  Class
		want   []string
	}{
		"a Namespace":    {`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"default","uid":"1","resourceVersion":"2"}}`, OK, []string{path}},
		"something else": {`{}`, NotYet, []string{path, "/api/v1"}},
	} {
		t.Run(name, func(t *testing.T) {
			var requests []string
			client := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
				if requests = append(requests, r.URL.Path); r.URL.Path != path {
					http.NotFound(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, c.answer)
			})
			if _, err := client.Get(AsProbe(t.Context()), Namespace.Named("", "default")); Classify(err) != c.class {
				t.Errorf("got %v, want class %d", err, c.class)
			}
			if diff := cmp.Diff(c.want, requests); diff != "" {
				t.Errorf("requests (-want +got):\n%s", diff)
			}
		})
	}
}
