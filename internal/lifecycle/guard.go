package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// undoTimeout is how long an interrupt may be held up by cleaning up.
const undoTimeout = 10 * time.Second

// ForUndo is the context for cleaning up after a failure, which may be that ctx has ended.
func ForUndo(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
}

// ForPreview bounds what a plan spends on finding out what one change would do.
func ForPreview(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(kube.WithSingleRetry(ctx), 45*time.Second)
}

// Guard is what a kind needs beyond a plain write, wait and delete, whichever resource declares it.
// Each step may be nil.
type Guard struct {
	// Adjust edits what is about to be written, or sent as a dry run. previous is what was declared before,
	// and live is the existing object. Either may be nil.
	Adjust func(desired, previous, live *kube.Object)
	// IgnoreDrift undoes, in a copy of the live object, the changes that its controller is meant to make.
	IgnoreDrift func(declared, live *kube.Object)
	// HasNoDefaults says that the server adds nothing to the kind's lists, so whatever we did not write is another's.
	HasNoDefaults bool
	// Indivisible holds the paths of maps that mean something by being there. When we stop declaring one, the fields
	// that others have added to it go too.
	Indivisible [][]string
	// CheckUpdate refuses an update that would not have its effect, at plan and again before the write. It sends no request.
	CheckUpdate func(u Update) error
	// CheckWritten fails a write that the server has accepted, but has not stored as it was sent.
	CheckWritten func(sent, stored *kube.Object) error
	// PreviewUpdate warns at plan of what an update would do beyond the object. It neither writes nor waits.
	PreviewUpdate func(ctx context.Context, m Manager, u Update)
	// BeforeCreate runs before the write of an object that does not exist. It may wait, and it never writes.
	BeforeCreate func(ctx context.Context, m Manager, ref clusters.Ref) error
	// BeforeUpdate runs before a write over an existing object, that of a resumed create included.
	BeforeUpdate func(ctx context.Context, m Manager, u Update) error
	// AfterUpdate undoes what BeforeUpdate did for the time of the write. It runs even if a killed run did that.
	// After a failure or an interrupt it has undoTimeout, and cannot be sure whether the write has happened.
	AfterUpdate func(ctx context.Context, m Manager, applied Applied) error
	// Await waits for an object that has just been applied. target names it, and holds the user's own rules.
	Await func(ctx context.Context, m Manager, applied Applied, target readiness.Target) (readiness.Result, error)
	// Harm says what is lost if an object goes along with its namespace, as in "would delete its workloads".
	// It is "" if that is only the object.
	Harm func(live *kube.Object) string
	// Preview warns at plan of what a deletion would do. It neither writes nor waits.
	Preview func(ctx context.Context, m Manager, d Deletion)
	// Check refuses a deletion that would do harm. It may wait, and it never writes.
	Check func(ctx context.Context, m Manager, d Deletion) error
	// Delete returns once the object is gone.
	Delete func(ctx context.Context, m Manager, d Deletion) error
	// Remnants returns what is still being deleted in the wake of an object that is gone, and AwaitRemnants waits for that.
	// A kind has both or neither.
	Remnants      func(ctx context.Context, m Manager, gone Managed) ([]*kube.Object, error)
	AwaitRemnants func(ctx context.Context, m Manager, cluster string, remnants []*kube.Object) error
}

// Guards holds the Guard of each kind that has one.
type Guards map[schema.GroupKind]Guard

// Of returns the zero Guard for a kind that needs nothing special.
func (g Guards) Of(obj *kube.Object) Guard { return g[kube.RefOf(obj).GroupKind()] }

// forComparison returns live as it is to be checked for drift.
func (g Guards) forComparison(declared, live *kube.Object) *kube.Object {
	if ignoreDrift := g.Of(declared).IgnoreDrift; ignoreDrift != nil {
		live = live.DeepCopy()
		ignoreDrift(declared, live)
	}
	return live
}

// Consent is the harm that the user has allowed a deletion to do.
type Consent struct {
	// AbandonManagedResources lets a control plane go while it manages something.
	AbandonManagedResources bool
	// DeleteContents lets a Namespace or a CRD take along whatever it holds.
	DeleteContents bool
}

// Deletion is the planned or imminent deletion of one object.
type Deletion struct {
	Managed
	Consent
	Live *kube.Object
}

// Update is a planned or imminent write over an existing object.
type Update struct {
	Cluster string
	// Next is Live as the write of Declared will leave it.
	Declared, Live, Next *kube.Object
	// Previous is what was declared before. It is nil for a resumed create.
	Previous *kube.Object
}

func (m Manager) updateOf(c Change, live *kube.Object) Update {
	previous, _ := m.priorFor(c, live)
	desired, _ := m.withOthersInLists(c, c.Desired.declaredFor(live), live, nil) // The write refuses an unclear edit.
	u := Update{Cluster: c.Desired.Cluster, Declared: c.Desired.Declared, Live: live, Next: Preview(previous, desired, live)}
	if c.Prior != nil {
		u.Previous = c.Prior.Declared
	}
	return u
}

// PreviewUpdate warns of what an update would do beyond the object itself, and fails if the kind's guard would refuse it.
// It also refuses a create that lacks a namespace.
func (m Manager) PreviewUpdate(ctx context.Context, change Change) error {
	if err := m.previewNamespace(ctx, change); err != nil {
		return err
	}
	guard := m.Guards.Of(change.Desired.Declared)
	if (guard.PreviewUpdate == nil && guard.CheckUpdate == nil) || change.Prior == nil {
		return nil
	}
	ctx, cancel := ForPreview(ctx)
	defer cancel()
	live, err := m.Find(ctx, *change.Prior)
	if err != nil {
		m.Warn("Cannot tell what updating "+change.Desired.Ref().String()+" would do", fmt.Sprintf("The plan failed at %v.", err))
	}
	if live == nil {
		return nil
	}
	if guard.PreviewUpdate != nil {
		guard.PreviewUpdate(ctx, m, m.updateOf(change, live))
	}
	return m.checkUpdate(change, live)
}

func (m Manager) checkUpdate(change Change, live *kube.Object) error {
	if check := m.Guards.Of(change.Desired.Declared).CheckUpdate; check != nil {
		return check(m.updateOf(change, live))
	}
	return nil
}

func (m Manager) beforeCreate(ctx context.Context, desired Managed) error {
	if step := m.Guards.Of(desired.Declared).BeforeCreate; step != nil {
		return step(ctx, m, desired.Ref())
	}
	return nil
}

// beforeUpdate runs the kind's step, if the object exists and is ours to write. It then returns the object, even with an error.
func (m Manager) beforeUpdate(ctx context.Context, change Change) (*kube.Object, error) {
	step := m.Guards.Of(change.Desired.Declared).BeforeUpdate
	if step == nil {
		return nil, nil //nolint:nilnil // Nothing was prepared.
	}
	live, err := m.awaitWritable(ctx, change.Desired.Ref(), change.Prior == nil)
	if err != nil || live == nil {
		return nil, err
	}
	if (change.Prior == nil && !m.MayResume(live)) || (change.Prior != nil && presenceOf(*change.Prior, live) == Namesake) {
		return nil, nil //nolint:nilnil // The write refuses it.
	}
	return live, step(ctx, m, m.updateOf(change, live))
}

// undoBeforeUpdate follows an update that has failed or was interrupted. prepared is what beforeUpdate returned,
// and written is nil unless the write is known to have happened.
func (m Manager) undoBeforeUpdate(ctx context.Context, cluster string, prepared, written *kube.Object) {
	if prepared == nil {
		return
	}
	ctx, cancel := ForUndo(ctx)
	defer cancel()
	applied := Applied{Cluster: cluster, Object: cmp.Or(written, prepared), Before: prepared}
	if err := m.afterUpdate(ctx, applied); err != nil {
		m.Warn("Could not clean up after the failed update of "+applied.Ref().String(), fmt.Sprintf("Run apply again. As things stand, %v", err))
	}
}

func (m Manager) afterUpdate(ctx context.Context, applied Applied) error {
	step := m.Guards.Of(applied.Object).AfterUpdate
	if step == nil || applied.Before == nil {
		return nil
	}
	err := step(ctx, m, applied)
	if err != nil && applied.Resumed {
		err = &UnfinishedError{Ref: applied.Ref(), Err: err}
	}
	return err
}

// AsKind adds the Adjust of the kind's guard to a change, ahead of its own.
func (m Manager) AsKind(change Change) Change {
	ofKind, own := m.Guards.Of(change.Desired.Declared).Adjust, change.Adjust
	var previous *kube.Object
	if change.Prior != nil {
		previous = change.Prior.Declared
	}
	change.Adjust = func(desired, live *kube.Object) {
		if ofKind != nil {
			ofKind(desired, previous, live)
		}
		if own != nil {
			own(desired, live)
		}
	}
	return change
}

// ApplyAsKind is Apply with AsKind. It also notes a change of spec, so that no wait of this run takes an old status for evidence.
func (m Manager) ApplyAsKind(ctx context.Context, change Change) (Applied, error) {
	applied, err := m.Apply(ctx, m.AsKind(change))
	if err == nil && m.Waiter.Changes != nil {
		m.Waiter.Changes.Record(applied.Before, applied.Object, applied.Before != nil && !Settled(applied.Before))
	}
	return applied, err
}

// Target returns rules, aimed at the very object that was applied.
func (a Applied) Target(rules readiness.Target) readiness.Target {
	rules.Ref, rules.UID = a.Ref(), a.Object.GetUID()
	return rules
}

// AwaitReady waits as the object's kind requires. rules holds what the user has added to that, and may be zero.
func (m Manager) AwaitReady(ctx context.Context, applied Applied, rules readiness.Target) (readiness.Result, error) {
	rules = applied.Target(rules)
	if await := m.Guards.Of(applied.Object).Await; await != nil {
		return await(ctx, m, applied, rules)
	}
	return m.Waiter.Until(ctx, rules.Check)
}

// PreviewRemoval warns of what removing an object would take along, and of a refusal that it would meet.
func (m Manager) PreviewRemoval(ctx context.Context, o Managed, consent Consent) {
	preview := m.Guards.Of(o.Declared).Preview
	if preview == nil || o.InGit {
		return
	}
	ctx, cancel := ForPreview(ctx)
	defer cancel()
	live, err := m.Find(ctx, o)
	switch {
	case clusters.IsPlaneDeleting(err):
	case err != nil:
		m.Warn("Cannot tell what deleting "+o.Ref().String()+" would do", fmt.Sprintf("The apply checks again. The plan failed at %v.", err))
	case live != nil && live.GetDeletionTimestamp() == nil && !m.handedOver(ctx, o.Cluster, live):
		preview(ctx, m, Deletion{Managed: o, Consent: consent, Live: live})
	}
}

// Guarded returns the Deleter to give Remove. It makes the kind's check, and then deletes with own, or
// in the kind's way if own is nil.
func (m Manager) Guarded(o Managed, consent Consent, own Deleter) Deleter {
	guard := m.Guards.Of(o.Declared)
	return func(ctx context.Context, cluster string, live *kube.Object) error {
		d := Deletion{Managed: o, Consent: consent, Live: live}
		// A refusal cannot stop a deletion that has begun.
		if guard.Check != nil && live.GetDeletionTimestamp() == nil {
			if err := guard.Check(ctx, m, d); err != nil {
				return err
			}
		}
		switch {
		case own != nil:
			return own(ctx, cluster, live)
		case guard.Delete != nil:
			return guard.Delete(ctx, m, d)
		}
		return m.Delete(ctx, cluster, live)
	}
}
