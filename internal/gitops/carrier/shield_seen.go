package carrier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Argo CD decides a prune from its cached copy of an object, which can be many seconds old while a cluster gains CRDs.
// So a shield protects only once that cache has it. No status shows a shield, but one shows a link: a link that is
// written after the shield, and then appears on the Application, proves that the cache has both.

// awaitShieldsSeen returns once no automated sync can prune an object that is about to leave the folder at path.
func (c *Carrier) awaitShieldsSeen(ctx context.Context, m lifecycle.Manager, path string, flips []lifecycle.Flip) error {
	exposed, err := c.exposedToPrune(ctx, path, flips)
	if err != nil || len(exposed) == 0 {
		return err
	}
	if err = addLinks(ctx, m, exposed); err == nil {
		// Only an Argo CD that is set to ignore changes of annotations needs the reminder.
		wait := sighting{flips: exposed, reminder: newReminder(argocd.NewHub(m))}
		wait.reminder.NotBefore = time.Now().Add(lookInterval)
		_, err = m.Waiter.Until(ctx, wait.check, wait.reminder.Nudge)
	}
	if err == nil {
		return removeLinks(ctx, m, exposed)
	}
	ctx, cancel := lifecycle.ForUndo(ctx)
	defer cancel()
	if left := removeLinks(ctx, m, exposed); left != nil {
		m.Warn("A take-back may have left its link on an object", fmt.Sprintf(
			"The annotation %s does no harm, and the next take-back removes it. This run could not:\n\n%v", kinds.TakeBackLinkAnnotation, left))
	}
	return err
}

// exposedToPrune returns the flips of the folder's objects that only a take-back's shield keeps from an automated prune.
func (c *Carrier) exposedToPrune(ctx context.Context, path string, flips []lifecycle.Flip) ([]lifecycle.Flip, error) {
	exposed := slices.DeleteFunc(slices.Clone(flips), func(flip lifecycle.Flip) bool {
		return flip.Tracking.Standing != lifecycle.Declared || !prunesAutomatically(flip.Tracking.Application) ||
			lifecycle.UnprunableBeforeTakeBack(flip.Live)
	})
	if len(exposed) == 0 {
		return nil, nil
	}
	now, err := c.current(ctx, path)
	if err != nil {
		return nil, err
	}
	if _, err := c.safeRemovals(now, flips); err != nil {
		return nil, err // A refusal does not have to wait.
	}
	return slices.DeleteFunc(exposed, func(flip lifecycle.Flip) bool { return !now.holds(flip) }), nil
}

// linkOf leads nowhere. It differs from that of an earlier run, whose shield may have been removed since.
func linkOf(flip lifecycle.Flip) string {
	return fmt.Sprintf("https://take-back.invalid/%s/%s", flip.Live.GetUID(), flip.Live.GetResourceVersion())
}

func addLinks(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	for _, flip := range flips {
		if err := annotate(ctx, m, flip, kube.Fields{kinds.TakeBackLinkAnnotation: linkOf(flip)}); err != nil {
			return err
		}
	}
	return nil
}

// removeLinks tries each object, whatever becomes of the others.
func removeLinks(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	return errors.Join(kube.MapSlice(flips, func(flip lifecycle.Flip) error {
		return annotate(ctx, m, flip, kube.Fields{kinds.TakeBackLinkAnnotation: nil})
	})...)
}

func annotate(ctx context.Context, m lifecycle.Manager, flip lifecycle.Flip, annotations kube.Fields) error {
	_, err := m.Patch(ctx, flip.Desired.Cluster, flip.Live, kube.Fields{"metadata": kube.Fields{"annotations": annotations}})
	return err
}

// sighting is the wait until each object's Application shows its link.
type sighting struct {
	flips    []lifecycle.Flip
	reminder *lifecycle.Reminder
}

func (s sighting) check(ctx context.Context, view clusters.View) *readiness.Node {
	return readiness.Group(fmt.Sprintf("The take-back of %d objects", len(s.flips)), kube.MapSlice(s.flips, func(flip lifecycle.Flip) *readiness.Node {
		ref := clusters.RefOf(clusters.ArgoCD, flip.Tracking.Application)
		app, err := view.Get(ctx, ref)
		node := readiness.Read(ref, app, err)
		node.Title = "The take-back of " + flip.Ref().String()
		switch {
		case clusters.IsGone(err), err == nil && slices.Contains(kube.Strings(app.Object, "status", "summary", "externalURLs"), linkOf(flip)):
			node.Verdict = readiness.ReadyVerdict()
		case err == nil:
			s.reminder.Behind(app)
			node.Verdict = readiness.Waiting(flip.Tracking.Tool+" has not seen its annotation Prune=false", "").FailAfter(readiness.LongGrace).WithHint(
				"Nothing is removed from Git yet. Check that Argo CD's controller reaches the cluster and that the AppProject permits the object, " +
					"and run apply again. Or add Prune=false to the annotation " + kinds.SyncOptionsAnnotation + " in the object's file, and let that sync first.")
		}
		return node
	})...)
}
