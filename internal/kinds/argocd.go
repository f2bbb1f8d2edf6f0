// Package kinds holds the type names and well-known labels of the systems that the provider serves.
// It has no behaviour, so every layer can name a kind without importing the system that owns it.
package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// Argo CD's types.
var (
	Application    = kube.Type{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	ApplicationSet = kube.Type{APIVersion: "argoproj.io/v1alpha1", Kind: "ApplicationSet"}
	AppProject     = kube.Type{APIVersion: "argoproj.io/v1alpha1", Kind: "AppProject"}
)

// Annotations that ask Argo CD for a refresh. It removes each when the refresh is done.
const (
	RefreshAnnotation    = "argocd.argoproj.io/refresh"
	SetRefreshAnnotation = "argocd.argoproj.io/application-set-refresh"
	HydrateAnnotation    = "argocd.argoproj.io/hydrate"
)

// SyncOptionsAnnotation holds the sync options of one object, with commas between them.
const SyncOptionsAnnotation = "argocd.argoproj.io/sync-options"

// TrackingIDAnnotation names the Application that has applied an object.
const TrackingIDAnnotation = "argocd.argoproj.io/tracking-id"

// TakeBackLinkAnnotation is ours. Argo CD lists the value of any annotation with this prefix in the status of the
// object's Application, which shows how far its cache has got.
const TakeBackLinkAnnotation = "link.argocd.argoproj.io/idp-take-back"

// SkipReconcileAnnotation stops Argo CD for an Application or a cluster.
const SkipReconcileAnnotation = "argocd.argoproj.io/skip-reconcile"

// The annotations that make an object a hook. Argo CD reads both.
const (
	HookAnnotation     = "argocd.argoproj.io/hook"
	HelmHookAnnotation = "helm.sh/hook"
)

// ProjectField selects Applications by project, in a query to a kube.NarrowLister. Kubernetes has no such selector.
const ProjectField = "spec.project"

// ArgoCDFieldManager is the name under which Argo CD applies objects.
const ArgoCDFieldManager = "argocd-controller"

// The URL and the name that Argo CD gives the cluster it runs in.
const (
	InClusterServer = "https://kubernetes.default.svc"
	InClusterName   = "in-cluster"
)

// SecretTypeLabel tells Argo CD whether a Secret describes a cluster or a repository.
const SecretTypeLabel = "argocd.argoproj.io/secret-type" //nolint:gosec // A label's key, not a credential.

// ClusterSecrets selects the clusters registered with the Argo CD in namespace.
func ClusterSecrets(namespace string) kube.Query {
	return kube.Query{Type: kube.Secret, Namespace: namespace, Labels: SecretTypeLabel + "=cluster"}
}

// The values of RefreshAnnotation. Argo CD takes any but HardRefresh for NormalRefresh, and only a change of value is a write.
const (
	NormalRefresh   = "normal"
	RepeatedRefresh = "repeated"
	HardRefresh     = "hard"
)
