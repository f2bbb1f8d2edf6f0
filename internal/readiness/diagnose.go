package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const diagnosisBudget = 3 * time.Second

// diagnose looks outside the nodes for what keeps their controllers from acting, and returns a line for each
// cause. Those only add detail to a result that is already decided, so errors reading them are ignored.
func diagnose(ctx context.Context, view clusters.View, nodes []*Node) string {
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(context.WithoutCancel(ctx)), diagnosisBudget)
	defer cancel()
	var causes []string
	for _, node := range nodes {
		causes = append(causes, pausedPlane(ctx, view, node.Ref.Cluster), unservedNamespace(ctx, view, node))
		if node.Ref.Type == kinds.Application && node.Object != nil && node.State != Ready {
			causes = append(causes, skippedApplication(ctx, view, node), frozenApplication(ctx, view, node))
		}
	}
	slices.Sort(causes)
	return strings.TrimSpace(strings.Join(kube.Capped(slices.Compact(causes), maxSiblings), "\n"))
}

func pausedPlane(ctx context.Context, view clusters.View, cluster string) string {
	id, err := clusters.ParsePlaneID(cluster)
	if err != nil {
		return ""
	}
	if plane, err := view.Get(ctx, id.Ref()); err != nil || !PlaneIsPaused(plane) {
		return ""
	}
	return fmt.Sprintf("Control plane %s is paused, so Crossplane and its providers are not running in it. "+
		`Set its Crossplane state to "Running", and apply again.`, id)
}

// unservedNamespace is for an object that no controller has touched, in a namespace where Argo CD is not installed.
func unservedNamespace(ctx context.Context, view clusters.View, node *Node) string {
	settings := map[kube.Type]string{
		kinds.Application:    "application.namespaces in argocd-cmd-params-cm, and in the project's sourceNamespaces",
		kinds.ApplicationSet: "application.namespaces and applicationsetcontroller.namespaces in argocd-cmd-params-cm",
	}[node.Ref.Type]
	if settings == "" || node.Object == nil || len(kube.Map(node.Object.Object, "status")) > 0 {
		return ""
	}
	_, err := view.Get(ctx, clusters.Ref{Cluster: node.Ref.Cluster, Ref: kube.ConfigMap.Named(node.Ref.Namespace, "argocd-cm")})
	if kube.Classify(err) != kube.Gone {
		return ""
	}
	return fmt.Sprintf("Namespace %q has no argocd-cm, so it may not be Argo CD's own. Argo CD ignores %s unless that namespace is in %s.",
		node.Ref.Namespace, node.Name(), settings)
}

// skippedApplication finds a skip-reconcile annotation that the verdict does not name.
func skippedApplication(ctx context.Context, view clusters.View, app *Node) string {
	if skipsReconcile(app.Object) && !strings.Contains(app.Hint, kinds.SkipReconcileAnnotation) {
		return fmt.Sprintf("%s has the annotation %s, which stops Argo CD for it. Remove it.", app.Name(), kinds.SkipReconcileAnnotation)
	}
	if secret, err := clusterSecretOf(ctx, view, app); err == nil && secret != nil && skipsReconcile(secret) {
		return fmt.Sprintf("The cluster Secret %s has the annotation %s, with which an Argo CD later than 3.2 may leave that cluster alone. "+
			"Remove it, unless an agent serves the cluster.",
			secret.GetName(), kinds.SkipReconcileAnnotation)
	}
	return ""
}

// frozenApplication finds a sync window that the verdict does not name.
func frozenApplication(ctx context.Context, view clusters.View, app *Node) string {
	synced := kube.String(app.Object.Object, "status", "sync", "status") == "Synced" && app.Object.Object["operation"] == nil
	if synced || app.Reason == heldByWindow || !Compared(app.Object) {
		return ""
	}
	windows, _ := windowsOf(ctx, view, app.Ref.Cluster, app.Object)
	forbidding := forbiddingWindows(windows, app.Object, time.Now())
	if len(forbidding) == 0 {
		return ""
	}
	return fmt.Sprintf("A sync window forbids automated syncs of %s now: %s. Apply again once it allows them.",
		app.Name(), describeWindows(forbidding, app.Object))
}

// allAtFault returns the node and everything under it that is not ready.
func (n *Node) allAtFault() []*Node {
	return slices.DeleteFunc(slices.Collect(n.All()), func(node *Node) bool { return node.Outcome() == Ready })
}
