package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Owner is the workspace that last wrote an object, as the object's marks tell it.
type Owner struct {
	// Mark is the provider's owner argument, which may be empty, or its digest.
	Mark     string
	IsDigest bool
}

// OwnerOf returns false for an object whose marks name no owner. Terraform may have that one all the same,
// if it was last written by a release that left no such mark.
func OwnerOf(obj *kube.Object) (Owner, bool) {
	value, marked := markOf(obj, UnfinishedCreate)
	if !marked && !LeftInPlace(obj) {
		value, marked = markOf(obj, OwnerMark)
		if holders := holderMarks(obj); !marked && len(holders) > 0 {
			value, marked = slices.Min(slices.Collect(maps.Values(holders))), true
		}
	}
	return Owner{Mark: value, IsDigest: value != "" && markField(obj) == "labels"}, marked
}

// Is reports whether name is this owner's.
func (o Owner) Is(name string) bool {
	if o.IsDigest {
		return o.Mark == ownerDigest(name)
	}
	return o.Mark == name
}

// String names the owner in a sentence.
func (o Owner) String() string {
	switch {
	case o.IsDigest:
		return "the owner whose digest is " + o.Mark
	case o.Mark == "":
		return "a workspace that sets no owner"
	}
	return fmt.Sprintf("owner %q", o.Mark)
}

// OtherOwner returns the owner of obj, if its marks name one that is not ours.
func (m Manager) OtherOwner(obj *kube.Object) (Owner, bool) {
	owner, marked := OwnerOf(obj)
	return owner, marked && !owner.Is(m.Owner)
}

// LastWrittenBy reports whether obj still has the owner under which holder last wrote it.
func LastWrittenBy(obj *kube.Object, holder string) bool {
	owner, _ := OwnerOf(obj)
	atWrite, held := holderMarks(obj)[holder]
	return held && atWrite == owner.Mark
}

// LeftInPlace reports whether the last resource that had obj has let go of it, and none has written it since.
func LeftInPlace(obj *kube.Object) bool {
	_, left := markOf(obj, heldBy+nobody)
	return left && Settled(obj)
}

// HasMarks reports whether obj has any mark of this provider's.
func HasMarks(obj *kube.Object) bool {
	for key := range kube.Map(obj.Object, "metadata", markField(obj)) {
		if _, counts := markOf(obj, key); counts && strings.HasPrefix(key, MarkPrefix) {
			return true
		}
	}
	return false
}

// IsUnfinishedCreate reports whether obj is left from a create that has not ended well.
func IsUnfinishedCreate(obj *kube.Object) bool {
	_, creating := markOf(obj, UnfinishedCreate)
	return creating
}

// asFinished is the patch that ends a write. An empty owner is written too: where an API hides
// managedFields, nothing else shows that Terraform has the object.
func (m Manager) asFinished(obj *kube.Object, also kube.Fields) kube.Fields {
	patch := withoutMarks(obj)
	kube.Set(patch, m.ownerMark(obj), "metadata", markField(obj), OwnerMark)
	kube.Set(patch, nil, "metadata", markField(obj), heldBy+nobody)
	return overlay(patch, also)
}
