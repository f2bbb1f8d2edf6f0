package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// maxConflicts bounds the retries against a controller that writes the object constantly.
const maxConflicts = 12

// write creates, resumes or updates an object, and leaves it marked.
func (m Manager) write(ctx context.Context, change Change) (applied Applied, err error) {
	ref := change.Desired.Ref()
	if change.Prior == nil && !m.ReserveOnce(m.reservationOf(ref)) {
		return Applied{}, fmt.Errorf("another resource in this configuration also creates %s in cluster %q: give one of them another name",
			ref, ref.Cluster)
	}
	if change, err = m.disownMoved(ctx, change); err != nil {
		return Applied{}, err
	}
	prepared, err := m.beforeUpdate(ctx, change)
	if err != nil {
		m.undoBeforeUpdate(ctx, ref.Cluster, prepared, nil)
		return Applied{}, err
	}
	// Each try sends the same id, so that one which repeats a write whose reply was lost changes nothing.
	id := rand.String(12)
	err = untilNoConflict(ctx, func() (err error) {
		applied, err = m.writeOnce(ctx, id, change)
		change.FoundAbsent = false
		return err
	})
	if err == nil {
		err = m.afterUpdate(ctx, applied)
	}
	if err != nil {
		m.undoBeforeUpdate(ctx, ref.Cluster, prepared, applied.Object)
	}
	if err != nil || len(change.MovedFrom) == 0 {
		return applied, err
	}
	return applied, m.Edit(ctx, ref, applied.Object.GetUID(), func(live *kube.Object) kube.Fields {
		return WithoutManagers(live, change.MovedFrom...)
	})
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

func (m Manager) writeOnce(ctx context.Context, id string, change Change) (Applied, error) {
	ref := change.Desired.Ref()
	creating := change.Prior == nil
	live, err := m.liveBefore(ctx, change)
	if err != nil {
		return Applied{}, err
	}
	switch {
	case creating && live == nil:
		err = m.beforeCreate(ctx, change.Desired)
	case creating:
		err = m.mayResume(ref, live, change)
	case live == nil || (change.Prior.UID != "" && live.GetUID() != change.Prior.UID) || live.GetDeletionTimestamp() != nil:
		err = fmt.Errorf("%s in cluster %q was deleted or replaced after the plan was made: run plan again", ref, ref.Cluster)
	}
	if err != nil {
		return Applied{}, err
	}
	if live, err = m.untrack(ctx, change, live); err != nil {
		return Applied{}, err
	}
	applied := Applied{Cluster: ref.Cluster, Before: live, Resumed: creating && live != nil, desired: change.Desired}
	desired := change.desiredFor(live)
	addRecord(desired, id, change.Desired.declaredFor(live))
	if creating {
		mark(desired, UnfinishedCreate, m.ownerMark(desired))
		applied.created = change.Desired.declaredFor(live)
	} else {
		mark(desired, UnfinishedUpdate, "true")
	}
	applied.Object, err = m.sendAfterPrerequisites(ctx, change, desired, live)
	if err == nil && isShielded(applied.Object) != change.Desired.needsShield(applied.Object) {
		// An apply removes nothing that a patch has set, and ignore_fields may cover the annotation.
		var shielded *kube.Object
		shielded, err = m.updateShield(ctx, change.Desired, applied.Object.GetUID())
		applied.Object = cmp.Or(shielded, applied.Object)
	}
	if check := m.Guards.Of(desired).CheckWritten; check != nil && err == nil {
		change.Desired.leaveIgnored(desired, live, false)
		err = check(desired, applied.Object)
	}
	if err == nil {
		m.noteWrite(change, desired, live, applied.Object)
	}
	if err != nil && creating && (applied.Resumed || applied.Object != nil) {
		return applied, &UnfinishedError{Ref: ref, Err: err}
	}
	if applied.Resumed {
		m.Reservations.adopt(live.GetUID())
	}
	return applied, err
}

// desiredFor returns the fields to write over live, which is nil for a new object.
func (c Change) desiredFor(live *kube.Object) *kube.Object {
	desired := c.Desired.declaredFor(live)
	if c.Adjust != nil {
		c.Adjust(desired, live)
	}
	c.addShield(desired, live)
	return desired
}

// priorFor returns the declaration in state, or nil for a create. Each indivisible map that the change drops is as live
// has it. takesOthers says that one of those holds fields that we have not declared.
func (m Manager) priorFor(c Change, live *kube.Object) (prior *kube.Object, takesOthers bool) {
	if c.Prior == nil {
		return nil, false
	}
	prior = redact.Restore(c.Prior.declaredFor(live), live)
	if c.Desired.AnyKind {
		return prior, false // An import of such an object may have taken a controller's fields for the user's.
	}
	for _, path := range m.Guards.Of(prior).Indivisible {
		was, whole := kube.Map(prior.Object, path...), kube.Map(live.Object, path...)
		if was != nil && whole != nil && kube.Value(c.Desired.Declared.Object, path...) == nil && !reflect.DeepEqual(was, whole) {
			kube.Set(prior.Object, runtime.DeepCopyJSON(whole), path...)
			takesOthers = true
		}
	}
	return prior, takesOthers
}

// earlierDeclarations returns what we have written to live before: the declaration in state, and the
// shape of a write that never finished.
func (m Manager) earlierDeclarations(c Change, live *kube.Object) []kube.Fields {
	var earlier []kube.Fields
	if prior, _ := m.priorFor(c, live); prior != nil {
		earlier = append(earlier, prior.Object)
	}
	if unfinished := unfinishedFields(live); unfinished != nil {
		earlier = append(earlier, unfinished)
	}
	return earlier
}

// withOthersInLists returns a copy of desired that keeps what others have put in live's atomic lists, and the ignored fields.
// mergedByServer is nil unless the write is a server-side apply.
func (m Manager) withOthersInLists(c Change, desired, live *kube.Object, mergedByServer kube.Fields) (*kube.Object, error) {
	merged := desired.DeepCopy()
	merge := listMerge{mayHaveDefaults: c.Desired.AnyKind && !m.Guards.Of(live).HasNoDefaults}
	// With no earlier declaration we cannot tell our own old items from others', and a create owns them all.
	if earlier := m.earlierDeclarations(c, live); len(earlier) > 0 {
		merge.inObject(merged.Object, live.DeepCopy().Object, earlier, mergedByServer)
	}
	// Only for AnyKind does no patch follow the apply to remove what it has left out.
	c.Desired.leaveIgnored(merged, live, mergedByServer != nil && c.Desired.AnyKind)
	if merge.unclear != "" {
		return merged, fmt.Errorf("this edit adds or removes an item of %q and changes another. One of them has fields that are not in the "+
			"configuration, and it is unclear which should keep those. Make the two changes in separate applies", merge.unclear)
	}
	return merged, nil
}

// send writes desired over live, which is nil for a new object.
func (m Manager) send(ctx context.Context, change Change, desired, live *kube.Object) (*kube.Object, error) {
	ref := change.Desired.Ref()
	store, err := m.Clusters.Store(ctx, ref.Cluster)
	if err != nil {
		return nil, err
	}
	var written *kube.Object
	if live == nil {
		written, err = m.createInNamespace(ctx, store, desired)
	} else {
		written, err = m.update(ctx, store, change, desired, live)
	}
	if err != nil {
		return nil, fmt.Errorf("writing %s in cluster %q: %w", ref, ref.Cluster, err)
	}
	return written, nil
}

// liveBefore trusts FoundAbsent only where the server would refuse the create of an object that has appeared since.
func (m Manager) liveBefore(ctx context.Context, change Change) (*kube.Object, error) {
	ref, creating := change.Desired.Ref(), change.Prior == nil
	if creating && change.FoundAbsent && m.Clusters.Transport(ref.Cluster).Can(clusters.Preconditions) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	return m.awaitWritable(ctx, ref, creating)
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
	result, err := m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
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
	return result.Tree.Object, nil
}

func (m Manager) mayResume(ref clusters.Ref, live *kube.Object, change Change) error {
	if live == nil {
		return nil
	}
	_, unfinished := markOf(live, UnfinishedCreate)
	recognised := !unfinished && change.Ours != nil && change.Ours(live)
	switch {
	case !m.MayResume(live) && !recognised:
		return NewExistsError(ref, live)
	case change.BeforeResume != nil:
		return change.BeforeResume(live)
	}
	return nil
}

func create(ctx context.Context, store kube.Store, desired *kube.Object) (*kube.Object, error) {
	created, err := store.Create(ctx, desired)
	if kube.Classify(err) == kube.Gone {
		// The namespace is the only thing that a create can find missing.
		err = &NoNamespaceError{Ref: kube.RefOf(desired), Err: err}
	}
	return created, err
}

// patchesInstead reports whether a merge patch can do what an apply was refused for. It is not used for AnyKind,
// where no later write would remove a field that the patch has set.
func (c Change) patchesInstead(refusal error) bool {
	return kube.IsEmptiedMap(refusal) && !c.Desired.AnyKind
}

// withWayRound adds the next step to a refusal for which we have no patch.
func withWayRound(refusal error) error {
	if !kube.IsEmptiedMap(refusal) {
		return refusal
	}
	return fmt.Errorf("%w\n\nA server-side apply cannot remove the last key of a map that stays. Leave the whole map out, "+
		"or keep one key and give it its default value", refusal)
}

func (m Manager) update(ctx context.Context, store kube.Store, change Change, desired, live *kube.Object) (*kube.Object, error) {
	if err := m.checkUpdate(change, live); err != nil {
		return nil, err
	}
	previous := &kube.Object{Object: valuesAt(unfinishedFields(live), live.Object)}
	prior, takesOthers := m.priorFor(change, live)
	if prior != nil {
		previous.Object = overlay(prior.Object, previous.Object)
	}
	// The preconditions make the write fail if the object is no longer the one that was checked.
	desired.SetUID(live.GetUID())
	desired.SetResourceVersion(live.GetResourceVersion())
	// A field that we drop is still ours to remove if the server has respelled it.
	removalsFrom := func(current, next *kube.Object) kube.Fields {
		if change.Prior == nil {
			return removals(previous, next, current)
		}
		return overlay(removals(previous, next, current), removals(previous, next, m.inDeclaredSpelling(*change.Prior, current)))
	}
	mergePatch := func() (*kube.Object, error) {
		// A merge patch replaces every list whole.
		toPatch, err := m.withOthersInLists(change, desired, live, nil)
		if err != nil {
			return nil, err
		}
		cleanup := overlay(withoutMarks(live), removalsFrom(live, toPatch))
		patch := overlay(cleanup, kube.KeepNulls(toPatch.Object))
		delete(kube.Map(patch, "metadata"), "finalizers")
		return store.Patch(ctx, kube.RefOf(desired), overlay(patch, finalizerPatch(previous, toPatch, live)))
	}
	if takesOthers {
		return mergePatch() // An apply would leave the fields of others behind, and they may not be valid alone.
	}
	toApply, err := m.withOthersInLists(change, desired, live, allManagedFields(live))
	if err != nil {
		return nil, err
	}
	written, err := applyDisplacing(ctx, store, toApply, prior, live)
	if kube.Classify(err) == kube.Unsupported || change.patchesInstead(err) {
		return mergePatch()
	}
	if err != nil {
		return nil, withWayRound(err)
	}
	// An apply removes only fields that no other manager owns, and after an import another owns them all.
	// For a kind that we do not know, such a field may be a controller's, so it stays.
	patch := overlay(removalsFrom(written, toApply), finalizerPatch(previous, toApply, written))
	if prior != nil {
		patch = overlay(withoutDroppedItems(prior.Object, toApply.Object, written.Object), patch)
	}
	if len(patch) > 0 && !change.Desired.AnyKind {
		kube.Set(patch, written.GetResourceVersion(), "metadata", "resourceVersion")
		return store.Patch(ctx, kube.RefOf(desired), patch)
	}
	return written, nil
}
