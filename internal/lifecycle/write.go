package lifecycle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// maxConflicts bounds the retries against a controller that writes the object constantly.
const maxConflicts = 12

// Change is one write.
type Change struct {
	Cluster string
	// Desired holds the declared fields and nothing else.
	Desired *kube.Object
	// Previous is what was declared before. It is nil for a create.
	Previous *kube.Object
	// UID is the object that an update is for.
	UID types.UID
	// Adjust, if set, edits a copy of Desired just before each write. live is nil for a new object.
	Adjust func(desired, live *kube.Object)
	// Ours, if set, lets a create take over an unmarked object that it recognises.
	Ours func(live *kube.Object) bool
	// Resuming, if set, may refuse to write over the object that an earlier create has left.
	Resuming func(live *kube.Object) error
	// KeepCoOwnedFields leaves a field that is no longer declared if another manager holds it too.
	KeepCoOwnedFields bool
}

// Write creates, resumes or updates an object, and leaves it marked until Finish.
func (m Manager) Write(ctx context.Context, change Change) (*kube.Object, error) {
	ref := clusters.RefOf(change.Cluster, change.Desired)
	if change.Previous == nil && !m.ReserveOnce(reservationOf(ref)) {
		return nil, fmt.Errorf("another resource in this configuration also creates %s in cluster %q: give one of them another name", ref, ref.Cluster)
	}
	var written *kube.Object
	err := untilNoConflict(ctx, func() (err error) {
		written, err = m.writeOnce(ctx, ref, change)
		return err
	})
	return written, err
}

func untilNoConflict(ctx context.Context, try func() error) error {
	var backoff kube.Backoff
	for attempt := 0; ; attempt++ {
		err := try()
		if kube.Classify(err) != kube.Conflict || attempt == maxConflicts {
			return err
		}
		if attempt > 1 && !backoff.Sleep(ctx) {
			return ctx.Err()
		}
	}
}

func (m Manager) writeOnce(ctx context.Context, ref clusters.Ref, change Change) (*kube.Object, error) {
	creating := change.Previous == nil
	live, err := m.awaitWritable(ctx, ref, creating)
	if err != nil {
		return nil, err
	}
	desired := change.Desired.DeepCopy()
	if creating {
		mark(desired, UnfinishedCreate, m.ownerMark(desired))
		err = m.mayResume(ref, live, change)
	} else {
		mark(desired, UnfinishedUpdate, "true")
		if live == nil || (change.UID != "" && live.GetUID() != change.UID) {
			err = fmt.Errorf("%s in cluster %q was deleted or replaced after the plan was made: run plan again", ref, ref.Cluster)
		}
	}
	if err != nil {
		return nil, err
	}
	if change.Adjust != nil {
		change.Adjust(desired, live)
	}

	store, err := m.Clusters.Store(ctx, ref.Cluster)
	if err != nil {
		return nil, err
	}
	written, err := put(ctx, store, change, desired, live)
	if err == nil {
		return written, nil
	}
	err = fmt.Errorf("writing %s in cluster %q: %w", ref, ref.Cluster, err)
	if creating && live != nil {
		err = &UnfinishedError{Ref: ref, Err: err}
	}
	return nil, err
}

// awaitWritable returns the object, or nil if there is none, once its cluster and its kind exist.
func (m Manager) awaitWritable(ctx context.Context, ref clusters.Ref, creating bool) (*kube.Object, error) {
	live, err := m.Clusters.Snapshot().Get(ctx, ref)
	switch class := kube.Classify(err); {
	case class == kube.Gone:
		return nil, nil //nolint:nilnil // Absence is an answer.
	case err == nil && (!creating || live.GetDeletionTimestamp() == nil):
		return live, nil
	case err != nil && class != kube.NotYet && (!m.Clusters.IsDerived(ref.Cluster) || class == kube.Forbidden):
		// Only a derived cluster is expected to be starting up. Elsewhere this is a wrong setting.
		return nil, fmt.Errorf("reading %s in cluster %q: %w", ref, ref.Cluster, err)
	}
	node, err := m.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		obj, err := view.Get(ctx, ref)
		if err == nil && creating && obj.GetDeletionTimestamp() != nil {
			return readiness.Gone(ref, obj.GetUID())(ctx, view)
		}
		node := readiness.Read(ref, obj, err)
		if err == nil || kube.Classify(err) == kube.Gone {
			node.Verdict = readiness.ReadyVerdict()
		}
		return node
	})
	if err != nil {
		return nil, err
	}
	return node.Object, nil
}

func (m Manager) mayResume(ref clusters.Ref, live *kube.Object, change Change) error {
	if live == nil {
		return nil
	}
	owner, unfinished := markOf(live, UnfinishedCreate)
	recognised := !unfinished && change.Ours != nil && change.Ours(live)
	switch {
	case !m.MayResume(live) && !recognised:
		return &ExistsError{Ref: ref, Unfinished: unfinished, Owner: owner}
	case change.Resuming != nil:
		return change.Resuming(live)
	}
	return nil
}

func put(ctx context.Context, store kube.Store, change Change, desired, live *kube.Object) (*kube.Object, error) {
	if live == nil {
		created, err := store.Create(ctx, desired)
		if kube.Classify(err) == kube.Gone {
			// The only thing that a create can find missing.
			err = &NoNamespaceError{Ref: kube.RefOf(desired), Err: err}
		}
		return created, err
	}
	// The preconditions make the write fail if the object is no longer the one that was checked.
	desired.SetUID(live.GetUID())
	desired.SetResourceVersion(live.GetResourceVersion())
	written, err := store.Apply(ctx, desired)
	if kube.Classify(err) == kube.Unsupported {
		return store.Patch(ctx, kube.RefOf(desired), overlay(overlay(withoutMarks(live), removals(change.Previous, desired, live)), desired.Object))
	}
	if err != nil {
		return nil, err
	}
	// An apply removes only fields that no one else holds, and after an import someone else holds them all.
	if patch := removals(change.Previous, desired, written); len(patch) > 0 && !change.KeepCoOwnedFields {
		kube.Set(patch, written.GetResourceVersion(), "metadata", "resourceVersion")
		return store.Patch(ctx, kube.RefOf(desired), patch)
	}
	return written, nil
}
