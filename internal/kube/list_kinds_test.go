package kube

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

// hangsOn is a server that never answers a path, and has no objects.
type hangsOn string

func (path hangsOn) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, string(path)) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	body := `{"kind":"APIResourceList","groupVersion":"` + strings.TrimPrefix(r.URL.Path, "/apis/") + `",
		"resources":[{"name":"widgets","kind":"Widget"},{"name":"gadgets","kind":"Gadget"}]}`
	if strings.HasSuffix(r.URL.Path, "/widgets") {
		body = `{"apiVersion":"example.com/v1","kind":"WidgetList","metadata":{"resourceVersion":"1"},"items":[]}`
	}
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
}

func TestListKindsNamesAnAPIThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := NewClient(&rest.Config{Host: "http://localhost", Transport: hangsOn("/apis/a.example.com/v1/")})
		if err != nil {
			t.Fatal(err)
		}
		types := []Type{{"a.example.com/v1", "Gadget"}, {"a.example.com/v1", "Widget"}, widget}
		got := MapSlice(ListKinds(t.Context(), client, types, ""), func(listing Listing) string {
			if listing.Err == nil {
				return "listed " + listing.APIVersion
			}
			named, _, _ := strings.Cut(listing.Err.Error(), ":")
			return named
		})
		if diff := cmp.Diff([]string{"listing each Gadget of the API a.example.com/v1", "listed example.com/v1"}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
