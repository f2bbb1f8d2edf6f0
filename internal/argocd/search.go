package argocd

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ListIn lists the objects of a kind in one namespace of the hub, or in all if namespace is empty. They come in order.
func (h Hub) ListIn(ctx context.Context, kind kube.Type, namespace string) ([]*kube.Object, error) {
	objects, err := h.Clusters.Snapshot().List(ctx, h.Cluster, kube.Query{Type: kind, Namespace: namespace})
	if err != nil {
		return nil, fmt.Errorf("listing each %s of the hub: %w", kind.Kind, err)
	}
	return kube.Sorted(objects), nil
}

// ListServed lists the Applications or the sets that are known to be this Argo CD's, in any namespace.
// The cluster may run another Argo CD, whose objects are left out.
func (h Hub) ListServed(ctx context.Context, kind kube.Type) ([]*kube.Object, error) {
	objects, err := h.ListIn(ctx, kind, metav1.NamespaceAll)
	if !h.Transport().Can(clusters.KubernetesRBAC) {
		return objects, err // Argo CD's API lists only what it serves.
	}
	if kube.Classify(err) == kube.Forbidden {
		h.Lifecycle.Warn(fmt.Sprintf("Only the %ss in namespace %q are listed", kind.Kind, h.Namespace),
			"The provider's identity may not list them in all namespaces. If Argo CD serves others, add a list block with namespace for each.")
		return h.ListIn(ctx, kind, h.Namespace)
	}
	elsewhere := func(obj *kube.Object) bool { return obj.GetNamespace() != h.Namespace }
	if kind == kinds.Application || !slices.ContainsFunc(objects, elsewhere) {
		return slices.DeleteFunc(objects, func(app *kube.Object) bool { return elsewhere(app) && controllerNamespace(app) != h.Namespace }), err
	}
	// If we may not list Applications, the controller's settings alone show which sets it serves.
	apps, _ := h.ListIn(ctx, kinds.Application, metav1.NamespaceAll)
	scope := h.SetScope(ctx)
	return slices.DeleteFunc(objects, func(set *kube.Object) bool {
		generated := slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) })
		return !scope.Serves(set, generated)
	}), nil
}

// Applications lists the hub's Applications.
func (h Hub) Applications(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	return h.list(ctx, view, kube.Query{Type: kinds.Application})
}

// Sets lists the ApplicationSets in Argo CD's namespace, for advice. A guard or a wait needs a SetScope.
func (h Hub) Sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	sets, err := h.list(ctx, view, kube.Query{Type: kinds.ApplicationSet})
	if kube.Classify(err) == kube.NotYet {
		return nil, nil
	}
	return sets, err
}

// Generated lists, for a wait, the Applications that set has made for the cluster of secret.
func (h Hub) Generated(ctx context.Context, view clusters.View, set, secret *kube.Object) ([]*kube.Object, error) {
	apps, err := h.AwaitedOf(ctx, view, set)
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !AimedAt(app, secret) }), err
}
