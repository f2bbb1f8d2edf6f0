package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// awaitsOwner stands in for the owner reference of a dependent whose owner does not exist yet. It holds the owner's kind and name.
const awaitsOwner = MarkPrefix + "awaits-owner"

// Prerequisites are dependents that have to exist before the object that owns them. They are written only once that
// object is known to be ours to write, and a write that fails takes back those that nothing uses.
type Prerequisites struct {
	Objects []*kube.Object
	// UsedBy reports whether the owner, as it is stored, refers to one of them.
	UsedBy func(owner, obj *kube.Object) bool
	// Misdirects, if set, reports whether the owner, as it is stored, would send one to a host that it is not meant for.
	// If its content changes too, it is removed first and written last, so neither host can get the other's credential.
	Misdirects func(owner, obj *kube.Object) bool
}

func ownerName(owner *kube.Object) string { return owner.GetKind() + "/" + owner.GetName() }

// prerequisite returns obj as a dependent of the changed object. live is nil while that does not exist.
func (c Change) prerequisite(obj, live *kube.Object) Dependent {
	if live != nil {
		return OwnedBy(c.Desired.Cluster, live, obj.DeepCopy())
	}
	d := OwnedBy(c.Desired.Cluster, c.Desired.Declared, obj.DeepCopy())
	d.Desired.SetOwnerReferences(nil)
	mark(d.Desired, awaitsOwner, ownerName(c.Desired.Declared))
	return d
}

// writePrerequisites returns those that have to be written after their owner.
func (m Manager) writePrerequisites(ctx context.Context, c Change, live *kube.Object) (later []*kube.Object, err error) {
	for _, obj := range c.Prerequisites.Objects {
		heldBack := false
		if misdirects := c.Prerequisites.Misdirects; misdirects != nil && live != nil && misdirects(live, obj) {
			if heldBack, err = m.Differs(ctx, c.Desired.Cluster, obj); err != nil {
				return nil, err
			}
		}
		step := m.WriteDependent
		if heldBack {
			step = m.RemoveDependent
		}
		if err := step(ctx, c.prerequisite(obj, live)); err != nil {
			return nil, err
		}
		if heldBack || live == nil {
			later = append(later, obj)
		}
	}
	return later, nil
}

// sendAfterPrerequisites is send. It returns the object, even with an error, if that was written.
func (m Manager) sendAfterPrerequisites(ctx context.Context, c Change, desired, live *kube.Object) (written *kube.Object, err error) {
	later, err := m.writePrerequisites(ctx, c, live)
	if err == nil {
		written, err = m.send(ctx, c, desired, live)
	}
	for _, obj := range later {
		if err == nil {
			err = m.WriteDependent(ctx, c.prerequisite(obj, written))
		}
	}
	if err != nil && len(c.Prerequisites.Objects) > 0 {
		m.tidyPrerequisites(ctx, c)
	}
	return written, err
}

// tidyPrerequisites reads the owner again, because a write that has failed may have landed all the same.
func (m Manager) tidyPrerequisites(ctx context.Context, c Change) {
	ctx, cancel := ForUndo(ctx)
	defer cancel()
	live, unread := m.Read(ctx, c.Desired.Ref(), "")
	for _, obj := range c.Prerequisites.Objects {
		d, err := c.prerequisite(obj, live), unread
		switch {
		case err != nil:
		case live == nil || !c.Prerequisites.UsedBy(live, obj):
			err = m.RemoveDependent(ctx, d)
		case c.Prior == nil && m.MayResume(live):
			err = m.WriteDependent(ctx, d)
		}
		if _, foreign := errors.AsType[*ExistsError](err); err != nil && !foreign {
			m.Warn(fmt.Sprintf("%s may be left over", kube.RefOf(obj)), fmt.Sprintf(
				"The next apply takes it up again. If you give up on %s, delete it by hand. Cleaning up failed at %v.", c.Desired.Ref(), err))
		}
	}
}
