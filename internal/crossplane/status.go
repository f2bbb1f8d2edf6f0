package crossplane

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// pokeMark is on an object only for the moment that it takes to make its controller look again.
const pokeMark = lifecycle.MarkPrefix + "reconcile"

// condition has the generation and the time so that == tells a repeated report from the one before.
type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

// conditionOf returns the zero condition if obj has none of that type.
func conditionOf(obj *kube.Object, kind string) condition {
	return kube.Decode[condition](kube.Condition(obj, kind))
}

func (c condition) isTrue() bool  { return c.Status == "True" }
func (c condition) isFalse() bool { return c.Status == "False" }

// requireObservation holds back a node that is ready but shows nothing of the cloud resource, and explains a silent controller.
func requireObservation(node *readiness.Node) {
	switch {
	case node.Object == nil:
	case node.State == readiness.Ready && observedID(node.Object) == "":
		node.Verdict = readiness.Waiting("no status.atProvider.id yet", "")
	case node.State == readiness.Pending && len(kube.Maps(node.Object.Object, "status", "conditions")) == 0:
		node.Hint = "No controller has looked at it. Check that the Crossplane provider for this kind is healthy, and that its pod is running."
	}
}

// secondLook makes a controller reconcile a new object again. Its first pass loses Ready and atProvider when it adds
// its finalizer, and unless that write also raises the generation, the next pass comes only with the poll interval.
func secondLook(m lifecycle.Manager) readiness.Nudge {
	asked := false
	return func(ctx context.Context, node *readiness.Node) {
		obj := node.Object
		if asked || obj == nil || obj.GetGeneration() != 1 || !conditionOf(obj, "Synced").isTrue() || conditionOf(obj, "Ready").Status != "" {
			return
		}
		for _, value := range []any{"now", nil} {
			patch := kube.Fields{}
			kube.Set(patch, value, "metadata", "annotations", pokeMark)
			if _, err := m.Patch(ctx, node.Ref.Cluster, obj, patch); err != nil {
				return // The next poll tries again.
			}
		}
		asked = true
	}
}
