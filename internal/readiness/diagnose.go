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
		causes = append(causes, pausedPlane(ctx, view, node.Ref.Cluster))
		if node.Ref.Type == kinds.Application && node.Object != nil && node.State != Ready {
			causes = append(causes, heldApplication(ctx, view, node))
		}
	}
	slices.Sort(causes)
	return strings.TrimSpace(strings.Join(capped(slices.Compact(causes), maxSiblings), "\n"))
}

func pausedPlane(ctx context.Context, view clusters.View, cluster string) string {
	id, err := clusters.ParsePlaneID(cluster)
	if err != nil {
		return ""
	}
	if plane, err := view.Get(ctx, id.Ref()); err != nil || !isPaused(plane) {
		return ""
	}
	return fmt.Sprintf("Control plane %s is paused, so Crossplane and its providers are not running in it. "+
		`Set its Crossplane state to "Running", and apply again.`, id)
}

// heldApplication finds the settings of a project or a cluster that stop Argo CD, and that an Application's status does not show.
func heldApplication(ctx context.Context, view clusters.View, app *Node) string {
	if !Compared(app.Object) {
		if secret, err := clusterSecretOf(ctx, view, app); err == nil && secret != nil && skipsReconcile(secret) {
			return fmt.Sprintf("The cluster Secret %s has the annotation %s, which stops Argo CD for that cluster. Remove it.",
				secret.GetName(), skipReconcileAnnotation)
		}
		return ""
	}
	if kube.String(app.Object.Object, "status", "sync", "status") == "Synced" {
		return ""
	}
	if frozen, err := Frozen(ctx, view, app.Ref.Cluster, app.Object); err != nil || !frozen {
		return ""
	}
	return fmt.Sprintf("A sync window of project %q forbids automated syncs of %s now. Apply again once it allows them.",
		projectOf(app.Object), app.Name())
}

// allAtFault returns the node and everything under it that is not ready.
func (n *Node) allAtFault() []*Node {
	return slices.DeleteFunc(slices.Collect(n.All()), func(node *Node) bool { return node.Outcome() == Ready })
}
