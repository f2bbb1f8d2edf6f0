package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// finishTimeout is how long an interrupt may be held up by removing the marks.
const finishTimeout = 10 * time.Second

// TakenOverError means that another Terraform run resumed a create while this run was waiting for it.
type TakenOverError struct{ Ref kube.Ref }

func (e *TakenOverError) Error() string {
	return fmt.Sprintf("another Terraform run with the same owner has taken over the create of %s, which goes into that run's state. "+
		"Give each workspace its own owner in the provider block, and its own names", e.Ref)
}

// Finish removes the marks. The first object's mark goes last, because it is the one that lets a create resume.
// An interrupt does not stop it, since the work that the marks record is done.
func (m Manager) Finish(ctx context.Context, written Written) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	for _, applied := range slices.Backward(written) {
		var err error
		switch {
		case applied.InGit || Settled(applied.Object):
		case applied.created != nil:
			err = m.finishCreate(ctx, applied)
		default:
			_, err = m.Patch(ctx, applied.Cluster, applied.Object, withoutMarks(applied.Object))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishCreate keeps two runs that create one object at the same time from both putting it in state.
func (m Manager) finishCreate(ctx context.Context, applied Applied) error {
	takenOver := false
	err := m.Edit(ctx, applied.Ref(), applied.Object.GetUID(), func(live *kube.Object) kube.Fields {
		if Settled(live) {
			// Either the reply to our own patch was lost, or another run has finished the object in its way.
			_, takenOver = Observe(applied.created, live)
			return nil
		}
		takenOver = recordOf(live).Write != recordOf(applied.Object).Write
		if takenOver {
			return nil
		}
		return withoutMarks(live)
	})
	if takenOver {
		return &TakenOverError{Ref: applied.Ref().Ref}
	}
	return err
}
