// Package argocd knows what Argo CD's objects mean, and in which order to write and remove them.
package argocd

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// DefaultNamespace is where Argo CD usually runs.
const DefaultNamespace = "argocd"

// Hub is one Argo CD, for the length of one operation.
type Hub struct {
	// Cluster and Namespace are where Argo CD runs.
	Cluster   string
	Namespace string
	Clusters  *clusters.Registry
	Waiter    readiness.Waiter
	Lifecycle lifecycle.Manager
}

// NewHub returns the hub that m's connections lead to.
func NewHub(m lifecycle.Manager) Hub {
	return Hub{Cluster: clusters.ArgoCD, Namespace: m.Clusters.HubNamespace(), Clusters: m.Clusters, Waiter: m.Waiter, Lifecycle: m}
}

// Ref names an object in Argo CD's namespace.
func (h Hub) Ref(t kube.Type, name string) clusters.Ref {
	return clusters.Ref{Cluster: h.Cluster, Ref: t.Named(h.Namespace, name)}
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// NormalizeName gives the cluster generator's nameNormalized parameter.
func NormalizeName(name string) string {
	const maxLength = 253
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), maxLength)], "-.")
}

// Installed is the Check that Argo CD is where the provider was told. It comes before any credential
// is written there. An error that proves nothing is left to the write that meets it.
func (h Hub) Installed(ctx context.Context, view clusters.View) *readiness.Node {
	node := &readiness.Node{Title: "Argo CD on the hub", Verdict: readiness.ReadyVerdict()}
	if h.Lifecycle.CheckKindServed(ctx, h.Cluster, kinds.Application) != nil {
		// Reading through view makes the wait poll again when the kind appears.
		if _, err := view.Get(ctx, h.Ref(kinds.Application, "any")); kube.Classify(err) == kube.NotYet {
			node.Verdict = readiness.FromError(err).WithHint(
				"Install Argo CD on the hub, or point the provider's argocd block at the cluster that runs it.")
			return node
		}
	}
	if _, err := view.Get(ctx, h.SettingsRef()); kube.Classify(err) != kube.Gone {
		return node
	}
	missing := fmt.Sprintf("namespace %q has no %s", h.Namespace, SettingsConfigMap)
	switch found, err := h.HasProject(ctx, view); {
	case found, kube.Classify(err) == kube.Forbidden:
		h.Lifecycle.Warn("The hub has no "+SettingsConfigMap, fmt.Sprintf("Credentials are written although %s. That is normal for "+
			"Amazon's managed Argo CD, where an idp_argocd_settings makes the ConfigMap and ends this warning. "+
			"Any other Argo CD is not running there. %s", missing, kinds.ArgoCDNamespaceHint))
	case err != nil:
		node.Verdict = readiness.FromError(err)
	default:
		node.Verdict = readiness.Waiting("not found", missing+" and no AppProject").FailAfter(readiness.ShortGrace).WithHint(NotInNamespaceHint)
	}
	return node
}

// NotInNamespaceHint is the next step for a namespace that shows no sign of Argo CD.
const NotInNamespaceHint = kinds.ArgoCDNamespaceHint + " If this is the namespace of Amazon's managed Argo CD, make an AppProject in it first."

// HasProject tells the namespace of a managed Argo CD, which has no Pods and may have no argocd-cm, from a wrong one.
// Argo CD reads AppProjects in its own namespace only, and can deploy nothing without one.
func (h Hub) HasProject(ctx context.Context, view clusters.View) (bool, error) {
	projects, err := view.List(ctx, h.Cluster, kube.Query{Type: kinds.AppProject, Namespace: h.Namespace})
	return len(projects) > 0, err
}

// SettingsConfigMap holds Argo CD's settings.
const SettingsConfigMap = "argocd-cm"

// SettingsRef names the hub's argocd-cm.
func (h Hub) SettingsRef() clusters.Ref { return h.Ref(kube.ConfigMap, SettingsConfigMap) }
