package gitops

import (
	"fmt"
	"testing"
)

func FuzzTrackingID(f *testing.F) {
	for _, seed := range []string{"root:/Secret:argocd/x", "ns_app:rbac.authorization.k8s.io/ClusterRole:/system:a", "", "::", "a:b:c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := parseTrackingID(text); ok && fmt.Sprintf("%s:%s/%s:%s/%s", id.app, id.group, id.kind, id.namespace, id.name) != text {
			t.Errorf("%q parses as %+v", text, id)
		}
	})
}
