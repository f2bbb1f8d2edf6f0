package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// KeepFleetBundle is the limit of the annotation that shields an object from Fleet. Helm reads it from the live object
// in an upgrade, but only from the release's own manifest in an uninstall.
const KeepFleetBundle = "If Fleet applies it, leave another manifest in its bundle, or first add the annotation " +
	kinds.HelmResourcePolicyAnnotation + ": keep in Git and let that sync: Fleet deletes all else of a bundle that is gone."

// takeBack returns once Git no longer has the objects. Each is shielded first, as a sync that prunes would
// otherwise delete it the moment that its file goes. The write that follows removes the tracking, and then the shield.
func (m Manager) takeBack(ctx context.Context, flips []Flip) error {
	for _, flip := range flips {
		err := m.Edit(ctx, flip.Ref(), flip.Live.GetUID(), func(live *kube.Object) kube.Fields {
			if flip.Tracking.ByFleet {
				return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{kinds.HelmResourcePolicyAnnotation: "keep"}}}
			}
			return shieldPatch(live, takesAnnotations(live) || flip.Tracking.Standing == Declared)
		})
		if err != nil {
			return err
		}
	}
	if m.Carrier != nil {
		if err := m.Carrier.Withdraw(ctx, m, flips); err != nil {
			return err
		}
	}
	wait := &departure{m: m, flips: flips, reminder: m.newFlipReminder()}
	if _, err := m.Waiter.Until(ctx, wait.check, wait.reminder.Nudge); err != nil {
		return err
	}
	for _, doubt := range wait.doubts {
		m.Warn("An object that was taken back may still be in Git", doubt+"\n\nIts tracking is removed all the same. If Git does have it, "+
			"the next plan warns that it has two owners: remove it from Git without pruning it.")
	}
	return nil
}

// departure is the wait for objects to leave Git.
type departure struct {
	m        Manager
	flips    []Flip
	reminder *Reminder
	// doubts is what the last poll could not check.
	doubts []string
}

func (d *departure) check(ctx context.Context, view clusters.View) *readiness.Node {
	d.doubts = nil
	nodes := kube.MapSlice(d.flips, func(flip Flip) *readiness.Node {
		live, err := view.Get(ctx, flip.Ref())
		node := readiness.Read(flip.Ref(), live, err)
		if err == nil {
			node.Verdict = d.judge(ctx, view, flip.Ref(), live)
		}
		if node.State != readiness.Ready {
			node.Title = "The take-back of " + flip.Ref().String()
			node.Verdict = node.FailAfter(readiness.LongGrace)
		}
		return node
	})
	return readiness.Group(fmt.Sprintf("The take-back of %d objects", len(nodes)), nodes...)
}

func (d *departure) judge(ctx context.Context, view clusters.View, ref clusters.Ref, live *kube.Object) readiness.Verdict {
	tracking, err := d.m.GitOps.TrackingOf(ctx, view, ref.Cluster, live)
	if app := tracking.Application; app != nil && (err != nil || tracking.Standing == Declared) {
		d.reminder.Behind(app)
	}
	switch {
	case err != nil && (d.m.Carrier != nil || tracking.Application != nil || kube.Classify(err) == kube.Transient):
		return readiness.Waiting("whether Git still has it is not known", err.Error())
	case err != nil:
		// A workspace that hands over by hand needs no access to the hub, so it cannot be made to ask.
		d.doubts = append(d.doubts, fmt.Sprintf("Whether Git has %s could not be checked: %v.", ref, err))
	case tracking.Standing == TrackerMissing:
		d.doubts = append(d.doubts, fmt.Sprintf("%s has the marks of %s, which does not report it.", ref, tracking.Tool))
	case tracking.Standing == Declared && tracking.ByFleet:
		return readiness.Waiting("Git still has it", "it is applied by "+tracking.Tool).WithHint(
			"Remove it from Git, and run apply again. " + KeepFleetBundle)
	case tracking.Standing == Declared && !isShielded(live):
		return readiness.Waiting("Git still has it", "it is applied by "+tracking.Tool).WithHint("Its file in Git sets " +
			kinds.SyncOptionsAnnotation + ". Add Prune=false there and let that sync. Then remove it from Git, and run apply again.")
	case tracking.Standing == Declared:
		return readiness.Waiting("Git still has it", "according to "+tracking.Tool).WithHint(
			"Remove it from Git, if it is still there. That is safe: the object is now annotated so that no prune deletes it. " +
				"If the file is gone, Argo CD has not seen that commit: check that argocd-application-controller is running. Then run apply again.")
	}
	return readiness.ReadyVerdict()
}

func (m Manager) newFlipReminder() *Reminder {
	return m.NewReminder(10*time.Second, func(ctx context.Context, app *kube.Object) error {
		return m.requestRefresh(ctx, clusters.ArgoCD, app, refreshPatch(kinds.NormalRefresh))
	})
}

// untrack comes before a write over live, which may be nil. It ends a GitOps tool's hold on an object that is
// taken back or has left Git, and returns the object as it then is.
func (m Manager) untrack(ctx context.Context, change Change, live *kube.Object) (*kube.Object, error) {
	if live == nil {
		return nil, nil //nolint:nilnil // A new object has no tracking.
	}
	tracking := m.trackingIfKnown(ctx, change.Desired.Cluster, live)
	if !change.takesBack() && tracking.Standing != LeftGit {
		return live, nil
	}
	patch := m.GitOps.Untrack(live, change.Desired.Declared, tracking.Application)
	if tracking.ByFleet && tracking.Standing == Declared {
		// The release could not be read. If it still has the object, its next upgrade must not delete it.
		delete(kube.Map(patch, "metadata", "annotations"), kinds.HelmResourcePolicyAnnotation)
	}
	if len(patch) == 0 {
		return live, nil
	}
	kube.SetNonZero(patch, live.GetResourceVersion(), "metadata", "resourceVersion")
	return m.Patch(ctx, change.Desired.Cluster, live, patch)
}

// trackingIfKnown is for a caller that does nothing unless it is sure. After an error the object counts as Declared.
func (m Manager) trackingIfKnown(ctx context.Context, cluster string, live *kube.Object) Tracking {
	tracking, err := m.GitOps.TrackingOf(kube.WithSingleRetry(ctx), m.Clusters.Snapshot(), cluster, live)
	if err != nil {
		tracking.Standing = Declared
	}
	return tracking
}

// prunable reports whether a prune could delete an object that Terraform owns, in a way that the next write ends.
// leftGit says that its tracking is left over.
func (m Manager) prunable(ctx context.Context, o Managed, live *kube.Object) (prunable, leftGit bool) {
	switch tracking := m.trackingIfKnown(ctx, o.Cluster, live); {
	case tracking.Standing == LeftGit:
		m.Warn("An object that has left Git still has its tracking", fmt.Sprintf(
			"%s is no longer in the source of %s, where a sync with prune could delete it. The next apply removes the tracking.", o.Ref(), tracking.Tool))
		return true, true
	case tracking.Standing == Declared && !tracking.ByFleet && o.needsShield(live) && !isShielded(live):
		m.Warn("A prune could delete a protected object", fmt.Sprintf(
			"Argo CD has applied %s, and knows nothing of deletion_protection. The next apply annotates it with Prune=false.", o.Ref()))
		return true, false
	}
	return false, false
}

// NeedsNoWrite reports whether an object whose declared fields are unchanged can be left as it is.
func (m Manager) NeedsNoWrite(ctx context.Context, o Managed, live *kube.Object) bool {
	return Settled(live) && isShielded(live) == o.needsShield(live) && m.trackingIfKnown(ctx, o.Cluster, live).Standing != LeftGit
}
