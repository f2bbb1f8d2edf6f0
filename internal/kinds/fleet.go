package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// Rancher Fleet's types.
var (
	FleetCluster = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "Cluster"}
	GitRepo      = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "GitRepo"}
)

// HelmResourcePolicyAnnotation, set to "keep", stops Helm, and so Fleet, from deleting an object.
const HelmResourcePolicyAnnotation = "helm.sh/resource-policy"
