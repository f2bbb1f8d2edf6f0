package readiness

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAClaimThatWaitsForItsFirstConsumer(t *testing.T) {
	registry, store := clusterstest.New(t)
	store.Serve(kubetest.Kind{Type: storageClassType, ClusterScoped: true})
	store.Put(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer}`)
	store.Put(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: early}, volumeBindingMode: Immediate}`)
	const pending = `status: {phase: Pending}, `
	for fields, want := range map[string]string{
		pending + `spec: {storageClassName: late}`:                                                               "ready",
		pending + `spec: {storageClassName: early}`:                                                              "pending phase Pending",
		pending + `spec: {storageClassName: typo}`:                                                               "pending phase Pending: its StorageClass typo does not exist",
		pending + `spec: {storageClassName: late, volumeName: a}`:                                                "pending phase Pending",
		pending + `spec: {storageClassName: late}, metadata: {annotations: {` + selectedNodeAnnotation + `: a}}`: "pending phase Pending",
		`status: {phase: Lost}, spec: {storageClassName: late}`:                                                  "pending phase Lost",
	} {
		node := Read(clusters.Ref{Cluster: clusters.Kubernetes}, object(t, "v1 PersistentVolumeClaim", fields), nil)
		Target{}.judge(t.Context(), registry.Snapshot(), node)
		if got := strings.TrimSpace(node.State.String() + " " + node.Text()); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}
