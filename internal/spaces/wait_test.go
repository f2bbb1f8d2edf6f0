package spaces

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestAConnectionSecretThatCannotBeRead(t *testing.T) {
	for name, c := range map[string]struct {
		err       error
		want      readiness.State
		unchecked int
	}{
		"an outage":            {kubetest.ErrUnavailable, readiness.Pending, 0},
		"a refused credential": {kubetest.ErrUnauthorized, readiness.Pending, 0},
		"no permission":        {kubetest.ErrForbidden, readiness.Ready, 1},
	} {
		registry, store := clusterstest.New(t)
		plane := store.Put(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {namespace: default, name: prod},
			spec: {writeConnectionSecretToRef: {name: prod}}, status: {conditions: [{type: Ready, status: "True"}]}}`)
		store.Fail(kubetest.Match{Kind: "Secret"}, c.err)
		tree := withConnectionSecret(readiness.Target{Ref: clusters.RefOf(clusters.Spaces, plane)})(t.Context(), registry.Snapshot())
		if tree.Outcome() != c.want || len(tree.Unchecked()) != c.unchecked {
			t.Errorf("%s: got %s, and %q unchecked", name, tree.Outcome(), tree.Unchecked())
		}
	}
}
