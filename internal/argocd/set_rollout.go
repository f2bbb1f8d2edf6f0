package argocd

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// stepOrder keeps our refreshes from upsetting a rollout. The controller syncs any step whose forerunner looks
// healthy, so if prod learned of a commit before dev did, prod would get it first.
type stepOrder struct {
	hub Hub
	// released holds the Applications that the refresher has been shown.
	released map[types.UID]bool
}

// inStepOrder shows refresh the Applications of a step only once those of the earlier steps have answered it.
func (h Hub) inStepOrder(refresh readiness.Nudge) readiness.Nudge {
	order := stepOrder{hub: h, released: map[types.UID]bool{}}
	return func(ctx context.Context, tree *readiness.Node) {
		hidden := map[*readiness.Node][]*readiness.Node{}
		for node := range tree.All() {
			if rollout, ok := rolloutOf(node); ok && rollout.Started() {
				children := slices.Clone(node.Children)
				if held := order.hold(ctx, node, rollout); len(held) > 0 {
					hidden[node] = children
					node.Children = slices.DeleteFunc(node.Children, func(child *readiness.Node) bool { return slices.Contains(held, child) })
				}
			}
		}
		refresh(ctx, tree)
		for node, children := range hidden {
			node.Children = children
		}
	}
}

func rolloutOf(node *readiness.Node) (readiness.Rollout, bool) {
	if node.Ref.Type != kinds.ApplicationSet || node.Object == nil {
		return readiness.Rollout{}, false
	}
	return readiness.RolloutOf(node.Object), true
}

// hold returns the children of a set that may not be refreshed yet, and releases the others.
func (o stepOrder) hold(ctx context.Context, set *readiness.Node, rollout readiness.Rollout) []*readiness.Node {
	inTree := map[types.UID]bool{}
	var unreleased, held []*readiness.Node
	for _, child := range set.Children {
		if child.Object != nil && child.Object.GetDeletionTimestamp() == nil {
			inTree[child.Object.GetUID()] = true
			if !o.released[child.Object.GetUID()] {
				unreleased = append(unreleased, child)
			}
		}
	}
	if len(unreleased) == 0 {
		return nil
	}
	// The watch may not have seen our requests yet, so this asks the server.
	apps, err := applicationsOf(ctx, o.hub.Clusters.Snapshot(), set.Ref.Cluster, set.Object)
	if err != nil {
		set.Verdict = readiness.FromError(err)
		set.PollAt(time.Now().Add(time.Second))
		return unreleased
	}
	// firstUnseen and firstUnanswered are the earliest steps with an Application that we do not wait for, and that has yet to answer.
	firstUnseen, firstUnanswered := math.MaxInt, math.MaxInt
	for _, app := range apps {
		switch step := rollout.StepOf(app); {
		case app.GetDeletionTimestamp() != nil:
		case !inTree[app.GetUID()]:
			firstUnseen = min(firstUnseen, step)
		case !o.released[app.GetUID()] || !readiness.Compared(app):
			firstUnanswered = min(firstUnanswered, step)
		}
	}
	for _, child := range unreleased {
		switch step := rollout.StepOf(child.Object); {
		case step > firstUnseen:
			held = append(held, child) // It is judged at the commit that Argo CD last saw.
		case step > firstUnanswered:
			held = append(held, child)
			if set.Outcome() == readiness.Ready || child.Outcome() == readiness.Failed || child.Grace > 0 {
				child.Verdict = readiness.Waiting(fmt.Sprintf("is refreshed after step %d", firstUnanswered+1), "")
				child.Children = nil
			}
			child.PollAt(time.Now().Add(time.Second))
		default:
			o.released[child.Object.GetUID()] = true
		}
	}
	return held
}

// seekInStepOrder does the same for a gate: a step is not shown the revision while an earlier one has yet to see it.
func seekInStepOrder(_ context.Context, tree *readiness.Node) {
	for set := range tree.All() {
		rollout, ok := rolloutOf(set)
		if !ok || !slices.ContainsFunc(set.Children, func(app *readiness.Node) bool { return app.Lag == readiness.Arrived }) {
			continue
		}
		// The children are in the order of their steps.
		behind := slices.DeleteFunc(slices.Clone(set.Children), func(app *readiness.Node) bool { return app.Lag != readiness.Behind })
		for _, app := range behind {
			if rollout.StepOf(app.Object) > rollout.StepOf(behind[0].Object) && rollout.Started() {
				app.Lag = readiness.NoLag
			}
		}
	}
}

// warnOfIgnoredRollouts tells of the sets whose Applications are ready, but were not synced in the order of their steps.
func (h Hub) warnOfIgnoredRollouts(tree *readiness.Node) {
	for node := range tree.All() {
		rollout, ok := rolloutOf(node)
		if ok && slices.ContainsFunc(node.Children, func(app *readiness.Node) bool { return app.Object != nil && rollout.Ignored(app.Object) }) {
			h.Lifecycle.Warn(fmt.Sprintf("The steps of %s were not followed", kube.RefOf(node.Object)),
				"Its controller runs without progressive syncs, so all its Applications sync at once. "+readiness.ProgressiveSyncsHint)
		}
	}
}
