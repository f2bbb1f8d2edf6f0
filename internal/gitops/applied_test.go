package gitops

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestAppliedFieldsFromManagedFields(t *testing.T) {
	objects, err := kube.ParseDocuments(`
metadata:
  managedFields:
  - manager: argocd-controller
    operation: Apply
    fieldsV1: {"f:spec": {"f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:name": {}, "f:port": {}}}}}
  - manager: argocd-controller
    operation: Update
    fieldsV1: {"f:metadata": {"f:finalizers": {".": {}, 'v:"keep"': {}}}, "f:spec": {"f:type": {}}}
  - {manager: argocd-controller, operation: Update, subresource: status, fieldsV1: {"f:status": {}}}
  - {manager: kubectl, operation: Apply, fieldsV1: {"f:spec": {"f:selector": {}}}}
`)
	if err != nil {
		t.Fatal(err)
	}
	want := kube.Fields{
		"metadata": kube.Fields{"finalizers": []any{"keep"}},
		"spec": kube.Fields{
			"type":  lifecycle.Atomic{},
			"ports": []any{kube.Fields{"name": lifecycle.Atomic{}, "port": int64(80), "protocol": "TCP"}},
		},
	}
	got, err := Tracker{}.AppliedFields(t.Context(), clusters.View{}, clusters.Kubernetes, objects[0])
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, diff (-want +got):\n%s", err, diff)
	}
}
