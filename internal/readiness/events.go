package readiness

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	eventBudget       = 3 * time.Second
	eventObjects      = 5
	eventsPerObject   = 2
	clusterScopedHome = "default" // where Kubernetes records Events about cluster-scoped objects
)

// addEvents adds recent warnings to the deepest objects at fault. Events only add detail, so errors
// reading them are ignored.
func addEvents(ctx context.Context, view clusters.View, tree *Node) {
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(context.WithoutCancel(ctx)), eventBudget)
	defer cancel()
	leaves := tree.leavesAtFault()
	for _, node := range leaves[:min(len(leaves), eventObjects)] {
		query := kube.Query{
			Type: kube.Type{APIVersion: "v1", Kind: "Event"}, Namespace: node.Ref.Namespace,
			Fields: fields.Set{"involvedObject.uid": string(node.Object.GetUID()), "type": "Warning"}.String(),
		}
		if query.Namespace == "" {
			query.Namespace = clusterScopedHome
		}
		events, _ := view.List(ctx, node.Ref.Cluster, query)
		slices.SortFunc(events, func(a, b *kube.Object) int { return eventTime(b).Compare(eventTime(a)) })
		for _, event := range events[:min(len(events), eventsPerObject)] {
			node.events = append(node.events, "Warning "+Waiting(kube.String(event.Object, "reason"), kube.String(event.Object, "message")).Text())
		}
	}
}

func (n *Node) leavesAtFault() []*Node {
	var leaves []*Node
	for _, child := range n.atFault() {
		leaves = append(leaves, child.leavesAtFault()...)
	}
	if len(leaves) == 0 && n.Object != nil && n.State != Ready {
		return []*Node{n}
	}
	return leaves
}

func eventTime(event *kube.Object) time.Time {
	return slices.MaxFunc([]time.Time{
		timeOf(event.Object, "lastTimestamp"), timeOf(event.Object, "series", "lastObservedTime"), timeOf(event.Object, "eventTime"),
	}, time.Time.Compare)
}
