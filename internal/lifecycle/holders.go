package lifecycle

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Several resources may have one object, for good or while it moves from one to another. Each leaves a mark
// on it, and only the last to let go deletes it.

// heldBy starts the key of that mark, which ends in the resource's id and holds its owner. It is a released format.
const heldBy = MarkPrefix + "held-by."

// nobody is the id in the mark of an object that its last holder has left in place.
const nobody = "nobody"

func holderMarks(obj *kube.Object) map[string]string {
	marks := map[string]string{}
	for key, owner := range kube.StringMap(obj.Object, "metadata", markField(obj)) {
		if id, isHolder := strings.CutPrefix(key, heldBy); isHolder {
			marks[id] = owner
		}
	}
	return marks
}

// OtherHolders returns the keys of the marks that resources other than holder have on obj.
func OtherHolders(obj *kube.Object, holder string) (keys []string) {
	for id := range holderMarks(obj) {
		if id != holder && id != nobody {
			keys = append(keys, heldBy+id)
		}
	}
	slices.Sort(keys)
	return keys
}

// MayShare reports whether a resource of this owner's has obj, or has left it in place.
func (m Manager) MayShare(obj *kube.Object) bool {
	for _, owner := range holderMarks(obj) {
		if owner == m.ownerMark(obj) {
			return true
		}
	}
	return false
}

// Hold returns the patch that puts holder's mark on obj. With alone, it removes the marks of all others.
func (m Manager) Hold(obj *kube.Object, holder string, alone bool) kube.Fields {
	marks := kube.Fields{heldBy + nobody: nil, heldBy + holder: m.ownerMark(obj)}
	if alone {
		for _, key := range OtherHolders(obj, holder) {
			marks[key] = nil
		}
	}
	return kube.Fields{"metadata": kube.Fields{markField(obj): marks}}
}

// LetGo takes holder's mark off an object that stays, in such a way that another resource of this owner's may take it.
func (m Manager) LetGo(ctx context.Context, o Managed, holder string) error {
	return m.Edit(ctx, o.Ref(), o.UID, func(live *kube.Object) kube.Fields {
		marks := kube.Fields{heldBy + holder: nil}
		if len(OtherHolders(live, holder)) == 0 {
			marks[heldBy+nobody] = m.ownerMark(live)
		}
		return kube.Fields{"metadata": kube.Fields{markField(live): marks}}
	})
}

// LeaveToOthers takes holder's mark off an object only if another holder has one too. The write is conditional on what
// was read, so of two holders that go at the same moment exactly one finds itself the last.
func (m Manager) LeaveToOthers(ctx context.Context, o Managed, holder string) (left bool, err error) {
	err = m.Edit(ctx, o.Ref(), o.UID, func(live *kube.Object) kube.Fields {
		if left = len(OtherHolders(live, holder)) > 0; !left {
			return nil
		}
		return kube.Fields{"metadata": kube.Fields{markField(live): kube.Fields{heldBy + holder: nil}}}
	})
	return left, err
}

// PlanToLeave records that a plan drops obj from holder. It returns the marks of the holders that have not planned the same
// in this run so far, and so none for the last of them.
func (m Manager) PlanToLeave(obj *kube.Object, holder string) (staying []string) {
	leaving := func(mark string) string { return "dropping " + string(obj.GetUID()) + " " + mark }
	m.ReserveOnce(leaving(heldBy + holder))
	return slices.DeleteFunc(OtherHolders(obj, holder), func(mark string) bool { return m.Reservations.Held(leaving(mark)) })
}

// CreatedByAnotherHolder returns an ExistsError for the create of an object that another holder has created and finished
// in this run. Apply would refuse that one as a clash of names, although it may be shared.
func (m Manager) CreatedByAnotherHolder(ctx context.Context, change Change) error {
	ref := change.Desired.Ref()
	if change.Prior != nil || change.Desired.InGit || !m.Reservations.Held(m.reservationOf(ref)) {
		return nil
	}
	live, err := m.Read(ctx, ref, "")
	if live != nil && Settled(live) && m.MayShare(live) {
		return NewExistsError(ref, live)
	}
	return err
}
