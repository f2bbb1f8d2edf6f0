package spaces

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestRoleBindingManifest(t *testing.T) {
	binding := RoleBinding{Group: "a", Name: "teams", Labels: map[string]string{"x": "y"}, Teams: map[string]string{"t2": "admin", "t1": "viewer"}}
	want := kubetest.Parse(t, `{apiVersion: authorization.spaces.upbound.io/v1alpha1, kind: ObjectRoleBinding,
		metadata: {namespace: a, name: teams, labels: {x: "y"}}, spec: {object: {apiGroup: core, resource: namespaces, name: a},
		subjects: [{kind: UpboundTeam, name: t1, role: viewer}, {kind: UpboundTeam, name: t2, role: admin}]}}`)
	if diff := cmp.Diff(want, binding.Object()) + cmp.Diff(binding, ReadRoleBinding(want)); diff != "" {
		t.Error(diff)
	}
}
