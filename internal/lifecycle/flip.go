package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// A flip is a change of managed_by: a hand-over to Git, or a take-back from it. This file holds what happens
// in Git before the object itself is let go or written.

// Carrier commits to the repository of the provider's gitops block. The flips of one call are in one cluster.
type Carrier interface {
	// PlanDelivery names the files that Deliver would commit, and returns its Refusal. It writes nothing.
	PlanDelivery(ctx context.Context, m Manager, flips []Flip) error
	// Deliver commits the objects, and returns once Argo CD has applied them.
	Deliver(ctx context.Context, m Manager, flips []Flip) error
	// CorrectTracking returns the take-backs with each object as Declared whose Application reads its file. The
	// Application's status cannot deny that, as it may be older than the file.
	CorrectTracking(ctx context.Context, m Manager, flips []Flip) ([]Flip, error)
	// PlanWithdrawal names the files that Withdraw would remove, and returns its Refusal. It writes nothing.
	PlanWithdrawal(ctx context.Context, m Manager, flips []Flip) error
	// Withdraw removes the files that hold the objects, and returns once the branch no longer has them.
	Withdraw(ctx context.Context, m Manager, flips []Flip) error
}

// Flip is the hand-over or the take-back of one object.
type Flip struct {
	Change
	Live     *kube.Object
	Tracking Tracking
}

// Ref names the object.
func (f Flip) Ref() clusters.Ref { return clusters.RefOf(f.Desired.Cluster, f.Live) }

// Refusal is a reason not to flip that will still hold at the next try. Any other error of a plan is only a warning.
type Refusal struct{ error }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

func (c Change) handsOver() bool { return c.Prior != nil && !c.Prior.InGit && c.Desired.InGit }

func (c Change) takesBack() bool { return c.Prior != nil && c.Prior.InGit && !c.Desired.InGit }

// PlanFlips says what the flips among changes would do in Git, and refuses those that would fail.
func (m Manager) PlanFlips(ctx context.Context, changes ...Change) error {
	ctx, cancel := ForPreview(ctx)
	defer cancel()
	if err := m.refuseInCloud(ctx, changes); err != nil || m.Carrier == nil {
		return err
	}
	toGit, fromGit, err := m.readFlips(ctx, m.Clusters.Snapshot(), changes, func(*kube.Object) {})
	if err == nil && len(toGit) > 0 {
		err = m.Carrier.PlanDelivery(ctx, m, toGit)
	}
	if err == nil {
		fromGit, err = m.Carrier.CorrectTracking(ctx, m, fromGit)
	}
	if err == nil && len(fromGit) > 0 {
		err = m.Carrier.PlanWithdrawal(ctx, m, fromGit)
	}
	if _, refused := errors.AsType[Refusal](err); err == nil || refused {
		return err
	}
	m.Warn("Cannot tell what changing managed_by would do in Git", fmt.Sprintf("The apply checks again, and commits nothing while this holds: %v.", err))
	return nil
}

// PrepareFlips takes the steps in Git for the flips among changes, with one commit for them all. Apply does that by
// itself for a change that is not Prepared.
func (m Manager) PrepareFlips(ctx context.Context, changes ...Change) error {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.takesBack() || (c.handsOver() && m.Carrier != nil) }) {
		return nil
	}
	var toGit, fromGit []Flip
	reminder := m.newFlipReminder()
	_, err := m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Title: "The change of managed_by", Verdict: readiness.ReadyVerdict()}
		var err error
		if toGit, fromGit, err = m.readFlips(ctx, view, changes, reminder.Behind); err != nil {
			node.Verdict = judgeUnread(err)
		}
		return node
	}, reminder.Nudge)
	if err == nil && len(toGit) > 0 {
		err = m.Carrier.Deliver(ctx, m, toGit)
	}
	if err == nil && m.Carrier != nil {
		fromGit, err = m.Carrier.CorrectTracking(ctx, m, fromGit)
	}
	if err == nil && len(fromGit) > 0 {
		err = m.takeBack(ctx, fromGit)
	}
	return err
}

func judgeUnread(err error) readiness.Verdict {
	if _, refused := errors.AsType[Refusal](err); refused {
		return readiness.Waiting("is refused", err.Error()).Terminal()
	}
	if kube.Classify(err) == kube.NotYet {
		return readiness.Waiting("cannot be checked", err.Error()).FailAfter(readiness.LongGrace)
	}
	return readiness.FromError(err)
}

// readFlips leaves out of toGit the objects that Git has already, and out of both those that are gone, which Apply reports.
// behind hears of an Application whose status cannot tell what Git has.
func (m Manager) readFlips(
	ctx context.Context, view clusters.View, changes []Change, behind func(app *kube.Object),
) (toGit, fromGit []Flip, err error) {
	for _, change := range changes {
		if !change.takesBack() && (!change.handsOver() || m.Carrier == nil) {
			continue
		}
		ref := change.Desired.Ref()
		live, err := view.Get(ctx, ref)
		if clusters.IsGone(err) || (err == nil && presenceOf(*change.Prior, live) == Namesake) {
			continue
		}
		if err != nil {
			return nil, nil, fmt.Errorf("reading %s in cluster %q: %w", ref, ref.Cluster, err)
		}
		flip := Flip{Change: change, Live: live}
		flip.Tracking, err = m.GitOps.TrackingOf(ctx, view, ref.Cluster, live)
		switch {
		case err != nil && m.Carrier != nil:
			if app := flip.Tracking.Application; app != nil {
				behind(app)
			}
			return nil, nil, fmt.Errorf("finding out whether Git has %s: %w", ref, err)
		case change.takesBack():
			fromGit = append(fromGit, flip)
		case flip.Tracking.Standing == TrackerMissing:
			return nil, nil, Refusef("%s has the marks of %s, which does not report it. Another Argo CD may manage it, so it is not committed. "+
				"If those marks are left over, remove its tracking annotation with kubectl and run again", ref, flip.Tracking.Tool)
		case flip.Tracking.Standing != Declared:
			toGit = append(toGit, flip)
		}
	}
	return toGit, fromGit, nil
}
