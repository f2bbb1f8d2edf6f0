package argocd

import (
	"context"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// AwaitTree is the wait for a check on Applications, which it makes be about the present: it refreshes them,
// and retries the automated syncs that had failed. written is what the resource has applied, and nudges run first.
func (h Hub) AwaitTree(
	ctx context.Context, written lifecycle.Written, check readiness.Check, nudges ...readiness.Nudge,
) (readiness.Result, error) {
	refreshes := newRefresher(h, written)
	retries := newRetrier(h, written)
	nudges = append(slices.Clone(nudges), stepFailures{}.nudge, h.inStepOrder(refreshes.nudge))
	handedOver := slices.ContainsFunc(written, func(applied lifecycle.Applied) bool { return applied.InGit })
	if !handedOver && h.Clusters.RetriesFailedSyncs() {
		nudges = append(nudges, retries.nudge, func(ctx context.Context, tree *readiness.Node) {
			for node := range tree.All() {
				h.makeWayForFix(ctx, node)
			}
		})
	}
	result, err := h.Waiter.Until(ctx, check, nudges...)
	if err == nil {
		refreshes.warn()
		h.warnOfIgnoredRollouts(result.Tree)
	} else {
		h.endSyncs(ctx, slices.Collect(maps.Values(retries.syncs))...)
	}
	return result, err
}

// AwaitApplication waits for an Application that has just been applied, and for its whole tree.
func (h Hub) AwaitApplication(ctx context.Context, app lifecycle.Applied) (readiness.Result, error) {
	return h.awaitApplication(ctx, app, readiness.Target{Ref: app.Ref(), UID: app.Object.GetUID()})
}

func (h Hub) awaitApplication(ctx context.Context, app lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
	return h.AwaitTree(ctx, lifecycle.Written{app}, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := afterRefresh(target)(ctx, view)
		if node.Object != nil && node.Reason == "OutOfSync" {
			if hint := whyNothingSyncs(node.Object); hint != "" {
				node.Verdict = node.FailAfter(readiness.ShortGrace).WithHint(hint)
			}
		}
		return node
	})
}
