package readiness

import (
	"context"
	"errors"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Check looks at the world once. It must read through view, which is how a wait learns when to look again.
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

// Waiter is the one wait loop. The context's deadline is the timeout.
type Waiter struct {
	Clusters *clusters.Registry
	// StableFor is how long the check must stay ready.
	StableFor time.Duration
	// Grace, if set, replaces each verdict's own allowance for an error that may heal.
	Grace *time.Duration
	// Progress, if set, hears of each change of verdict once.
	Progress func(line string)
	// Confirmed, if set, gets the snapshot on which a wait has succeeded. Reading from it again is free.
	Confirmed func(clusters.View)
	// Unchecked, if set, hears of the children that a successful wait was not allowed to read.
	Unchecked func(lines []string)
}

// Until waits for check to be ready and returns its last tree. The error is a *NotReadyError.
func (w Waiter) Until(ctx context.Context, check Check) (*Node, error) {
	return w.until(ctx, check, "is not ready")
}

// UntilGone is Until for a check that waits for a deletion.
func (w Waiter) UntilGone(ctx context.Context, check Check) error {
	w.StableFor = 0
	_, err := w.until(ctx, check, "is not gone")
	return err
}

// until trusts watches only to say when to look: every result is confirmed against the servers,
// because a watch can lag behind a write that the caller has just made.
func (w Waiter) until(ctx context.Context, check Check, unmet string) (*Node, error) {
	watched, subscription := w.Clusters.Watch()
	defer subscription.Close()
	var (
		history  = newHistory(w)
		started  = time.Now()
		backoff  kube.Backoff
		last     *Node
		lastView clusters.View
	)
	look := func(view clusters.View) (done bool, wake time.Time) {
		tree := check(kube.WithSingleRetry(ctx), view)
		if ctx.Err() != nil {
			return false, time.Time{} // What it saw is our own cancellation.
		}
		last, lastView = tree, view
		return history.record(tree, time.Now())
	}

	done, _ := look(w.Clusters.Snapshot())
	for !done && ctx.Err() == nil {
		var wake time.Time
		if done, wake = look(watched); done {
			if done, wake = look(w.Clusters.Snapshot()); done {
				break
			}
			// No event has to follow a disagreement, so look again soon.
			wake = earliest(wake, time.Now().Add(backoff.Next()))
		}
		sleep(ctx, subscription.Changed(), wake)
	}

	if done && last.Outcome() == Ready {
		if lines := last.Unchecked(); len(lines) > 0 && w.Unchecked != nil {
			w.Unchecked(lines)
		}
		if w.Confirmed != nil {
			w.Confirmed(lastView)
		}
		return last, nil
	}
	failure := &NotReadyError{Tree: last, At: time.Now(), Waited: time.Since(started), unmet: unmet, stableFor: w.StableFor}
	if !done {
		failure.Cause = ctx.Err()
	}
	if last != nil && !errors.Is(failure.Cause, context.Canceled) {
		addEvents(ctx, w.Clusters.Snapshot(), last)
	}
	return last, failure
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
