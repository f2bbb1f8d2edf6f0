package readiness

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// selectedNodeAnnotation is set by the scheduler once a Pod uses the claim, which starts the provisioning.
const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

var storageClassType = kube.Type{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}

// judgeByStorageClass accepts a claim that will not be bound before a Pod uses it, since that Pod may be waiting for us.
func judgeByStorageClass(w *walk, claim *Node) {
	name := kube.String(claim.Object.Object, "spec", "storageClassName")
	binding := kube.String(claim.Object.Object, "spec", "volumeName") != "" || kube.Annotation(claim.Object, selectedNodeAnnotation) != ""
	if name == "" || binding || kube.String(claim.Object.Object, "status", "phase") != "Pending" {
		return
	}
	class, err := w.get(clusters.Ref{Cluster: claim.Ref.Cluster, Ref: storageClassType.Named("", name)})
	switch {
	case kube.Classify(err) == kube.Gone:
		claim.Message = "its StorageClass " + name + " does not exist"
	case err != nil:
		claim.Message = "its StorageClass, which says whether it is bound before a Pod uses it, cannot be read: " + err.Error()
	case kube.String(class.Object, "volumeBindingMode") == "WaitForFirstConsumer":
		claim.Verdict = exists(claim.Object)
	}
}
