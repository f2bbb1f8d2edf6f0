package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// Rancher Fleet's types.
var (
	FleetCluster     = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "Cluster"}
	GitRepo          = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "GitRepo"}
	FleetBundle      = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "Bundle"}
	BundleDeployment = kube.Type{APIVersion: "fleet.cattle.io/v1alpha1", Kind: "BundleDeployment"}
)

// The labels by which Fleet's Bundles and BundleDeployments name what they were made from.
const (
	FleetRepoNameLabel        = "fleet.cattle.io/repo-name"
	FleetBundleNameLabel      = "fleet.cattle.io/bundle-name"
	FleetBundleNamespaceLabel = "fleet.cattle.io/bundle-namespace"
)

// FleetSecretHashAnnotations are where Fleet notes, on a GitRepo, what its Secrets hold.
var FleetSecretHashAnnotations = []string{
	"fleet.cattle.io/client-secret-hash", "fleet.cattle.io/helm-secret-hash", "fleet.cattle.io/helm-secret-for-paths-hash",
}

// HelmResourcePolicyAnnotation has the value "keep" on an object that Helm, and so Fleet, must not delete.
const HelmResourcePolicyAnnotation = "helm.sh/resource-policy"

// HelmReleaseAnnotation names the release that has installed an object.
const HelmReleaseAnnotation = "meta.helm.sh/release-name"
