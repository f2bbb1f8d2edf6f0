package lifecycle

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	// finishTimeout is how long an interrupt may be held up by removing the marks of a few objects.
	finishTimeout = 10 * time.Second
	// finishedTogether is how many objects lose their marks at the same time.
	finishedTogether = 16
)

// TakenOverError means that another Terraform run resumed a create while this run was waiting for it.
type TakenOverError struct{ Ref kube.Ref }

func (e *TakenOverError) Error() string {
	return fmt.Sprintf("another Terraform run with the same owner has taken over the create of %s, which goes into that run's state. "+
		"Give each workspace its own owner in the provider block, and its own names", e.Ref)
}

// Finish replaces the marks of a write with the owner's. The first object goes last, because its mark lets a create resume.
// An interrupt does not stop it, since the work that the marks record is done.
func (m Manager) Finish(ctx context.Context, written Written) error {
	if len(written) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout+time.Duration(len(written)/finishedTogether)*time.Second)
	defer cancel()
	var others errgroup.Group
	others.SetLimit(finishedTogether)
	for _, applied := range written[1:] {
		others.Go(func() error { return m.finish(ctx, applied) })
	}
	if err := others.Wait(); err != nil {
		return err
	}
	return m.finish(ctx, written[0])
}

func (m Manager) finish(ctx context.Context, applied Applied) (err error) {
	var finished *kube.Object
	switch {
	case applied.InGit || Settled(applied.Object):
	case applied.created != nil:
		finished, err = m.finishCreate(ctx, applied)
	default:
		finished, err = m.Patch(ctx, applied.Cluster, applied.Object, m.asFinished(applied.Object, applied.OnFinish))
	}
	if finished != nil && err == nil {
		m.noteWait(applied, finished)
	}
	if clusters.IsGone(err) {
		return nil // The marks went with the object, as those of a Job do that is deleted when it ends.
	}
	return err
}

// finishCreate keeps two runs that create one object at the same time from both putting it in state.
func (m Manager) finishCreate(ctx context.Context, applied Applied) (*kube.Object, error) {
	takenOver := false
	finished, err := m.editedSince(ctx, applied, func(live *kube.Object) kube.Fields {
		if Settled(live) {
			// Either the reply to our own patch was lost, or another run has finished the object in its way.
			_, takenOver = Observe(applied.created, m.inDeclaredSpelling(applied.desired, m.comparable(applied.desired, live)))
			return nil
		}
		takenOver = recordOf(live).Write != recordOf(applied.Object).Write
		if takenOver {
			return nil
		}
		return m.asFinished(live, applied.OnFinish)
	})
	if takenOver {
		return nil, &TakenOverError{Ref: applied.Ref().Ref}
	}
	return finished, err
}

// editedSince is edited without its first read, where we hold a copy that is probably current. The server
// refuses the patch if it is not, and a copy that gives no patch is checked against the server too.
func (m Manager) editedSince(ctx context.Context, applied Applied, edit func(live *kube.Object) kube.Fields) (*kube.Object, error) {
	known := applied.Latest
	if known == nil && applied.Object.GetGeneration() == 0 {
		known = applied.Object // A kind with no generation, such as a Secret, seldom has a controller that writes to it.
	}
	if known != nil && known.GetResourceVersion() != "" && m.Clusters.Transport(applied.Cluster).Can(clusters.Preconditions) {
		if patch := edit(known); len(patch) > 0 {
			kube.Set(patch, known.GetResourceVersion(), "metadata", "resourceVersion")
			// A successor of the same name can make the patch invalid, as it seems to change the UID.
			if patched, err := m.Patch(ctx, applied.Cluster, known, patch); kube.Classify(err) != kube.Conflict && !kube.IsInvalid(err) {
				return patched, err
			}
		}
	}
	return m.edited(ctx, applied.Ref(), applied.Object.GetUID(), edit)
}
