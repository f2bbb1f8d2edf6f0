package clusters

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"default/prod", "spaces", "a/b/c", "/", "a/..", "a/b?x=1", "A/b", " a", "a,b", "a/%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		id, err := ParsePlaneID(name)
		if err != nil {
			if ValidateName(name) == nil && strings.ContainsAny(name, "/,") {
				t.Errorf("%q is accepted as a cluster's name, and would make an id ambiguous", name)
			}
			return
		}
		// An id goes into a URL as it is, and must come back out.
		server := "https://example.com/apis/spaces.upbound.io/v1beta1/namespaces/" + url.PathEscape(id.Group) + "/controlplanes/" + url.PathEscape(id.Name) + "/k8s"
		if found, _ := PlaneAt(server); id.String() != name || found != id {
			t.Errorf("%q parses as %v, and its URL as %v", name, id, found)
		}
	})
}
