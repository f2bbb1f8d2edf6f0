package readiness

import (
	"context"
	"errors"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Check judges some objects once, and writes nothing. It must read through view, which is how a wait
// learns when to poll again.
type Check func(ctx context.Context, view clusters.View) *Node

// Then is ready when c is and, after that, next is.
func (c Check) Then(next Check) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		if node := c(ctx, view); node.Outcome() != Ready {
			return node
		}
		return next(ctx, view)
	}
}

// Nudge is the step of a wait that may write, such as a request that Argo CD refresh an Application.
// It runs after each Check, and calls Supersede on each node that it has acted on.
type Nudge func(ctx context.Context, tree *Node)

// Result is a wait that has succeeded.
type Result struct {
	Tree *Node
	// View holds what the last poll read, so reading any of it again sends no request.
	View clusters.View
}

// Waiter is the one wait loop. The context's deadline is the timeout.
type Waiter struct {
	Clusters *clusters.Registry
	// StableFor is how long the check must stay ready.
	StableFor time.Duration
	// Grace, if set, replaces each verdict's own allowance for an error that may heal.
	Grace *time.Duration
	// Changes, if set, names the objects whose status counts only once their controller has seen a new spec.
	Changes *SpecChanges
	// Progress, if set, hears of each change of verdict once.
	Progress func(line string)
	// Warn, if set, hears of what a successful wait could not check.
	Warn func(summary, detail string)
	// Observe, if set, hears of the start of a wait, of each poll that changes a verdict, and of the end. It must not block.
	Observe func(Report)
}

// Until waits for check to be ready, running the nudges after each poll. The error is a *NotReadyError.
func (w Waiter) Until(ctx context.Context, check Check, nudges ...Nudge) (Result, error) {
	return w.until(ctx, check, nudges, GoalReady)
}

// UntilGone is Until for a check that waits for a deletion.
func (w Waiter) UntilGone(ctx context.Context, check Check, nudges ...Nudge) error {
	w.StableFor = 0
	_, err := w.until(ctx, check, nudges, GoalGone)
	return err
}

// until trusts watches only to say when to poll: every result is confirmed against the servers,
// because a watch can lag behind a write that the caller has just made.
func (w Waiter) until(ctx context.Context, check Check, nudges []Nudge, goal Goal) (Result, error) {
	watched, subscription := w.Clusters.Watch()
	defer subscription.Close()
	var (
		history  = newHistory(w)
		settling = newSettling(ctx, w.Changes)
		reporter = newReporter(w, goal)
		started  = time.Now()
		backoff  kube.Backoff
		last     *Node
		lastView clusters.View
	)
	poll := func(view clusters.View) (done bool, wake time.Time) {
		// The loop retries by itself, and wants to report an error while it does.
		pollCtx := kube.WithSingleRetry(ctx)
		tree := check(pollCtx, view)
		for _, nudge := range nudges {
			nudge(pollCtx, tree)
		}
		if ctx.Err() != nil {
			return false, time.Time{} // The tree shows only errors that the cancellation caused.
		}
		last, lastView = tree, view
		now := time.Now()
		done, wake = history.record(tree, now)
		settling.observe(tree)
		if !done || !now.Before(settling.until) {
			return done, wake
		}
		for _, node := range settling.doubted {
			history.hold(node)
		}
		return false, settling.until
	}

	done, _ := poll(w.Clusters.Snapshot())
	if !done {
		reporter.goesOn(last)
	}
	for !done && ctx.Err() == nil {
		var wake time.Time
		if done, wake = poll(watched); done {
			if done, wake = poll(w.Clusters.Snapshot()); done {
				break
			}
			// The watch and the server disagree, and there may be no further event, so poll again soon.
			wake = earliest(wake, time.Now().Add(backoff.Next()))
		}
		reporter.goesOn(last)
		sleep(ctx, subscription.Changed(), wake)
	}

	if done && last.Outcome() == Ready {
		w.warn(ctx, last, settling.doubted)
		reporter.succeeded(last)
		return Result{Tree: last, View: lastView}, nil
	}
	failure := &NotReadyError{Tree: last, At: time.Now(), Waited: time.Since(started), unmet: "is not " + string(goal), stableFor: w.StableFor}
	if !done {
		failure.Cause = ctx.Err()
	}
	if last != nil && !errors.Is(failure.Cause, context.Canceled) {
		addEvents(ctx, w.Clusters.Snapshot(), last)
		failure.causes = diagnose(ctx, w.Clusters.Snapshot(), last.allAtFault())
	}
	reporter.failed(failure)
	return Result{}, failure
}

// warn tells what a wait that has passed could not make sure of.
func (w Waiter) warn(ctx context.Context, tree *Node, doubted []*Node) {
	if w.Warn == nil {
		return
	}
	if lines := tree.Unchecked(); len(lines) > 0 {
		w.Warn(UncheckedWarning(lines))
	}
	if lines := tree.Caveats(); len(lines) > 0 {
		w.Warn(CaveatWarning(lines))
	}
	if len(doubted) > 0 {
		w.Warn(unacknowledgedWarning(doubted, diagnose(ctx, w.Clusters.Snapshot(), doubted)))
	}
}

func sleep(ctx context.Context, changed <-chan struct{}, wake time.Time) {
	var alarm <-chan time.Time
	if !wake.IsZero() {
		alarm = time.After(time.Until(wake))
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-alarm:
	}
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
