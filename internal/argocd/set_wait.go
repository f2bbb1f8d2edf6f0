package argocd

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// AwaitApplicationSet waits until a set has generated at least minimum Applications, and all are ready.
func (h Hub) AwaitApplicationSet(ctx context.Context, set lifecycle.Applied, minimum int) (readiness.Result, error) {
	return h.awaitApplicationSet(ctx, set, readiness.Target{Ref: set.Ref(), UID: set.Object.GetUID()}, minimum)
}

func (h Hub) awaitApplicationSet(
	ctx context.Context, set lifecycle.Applied, target readiness.Target, minimum int,
) (readiness.Result, error) {
	target.AllowEmptySet = true
	return h.AwaitTree(ctx, lifecycle.Written{set}, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := afterRefresh(target)(ctx, view)
		if node.State == readiness.Ready && len(node.Children) < minimum {
			node.Verdict = readiness.Waiting(fmt.Sprintf("has generated %d of at least %d Applications", len(node.Children), minimum), "").
				WithHint("Check that the selector matches the labels of the registered clusters.")
		}
		return node
	})
}
