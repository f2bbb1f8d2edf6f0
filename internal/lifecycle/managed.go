package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Managed is one object that a resource stands for. A resource with several objects has one for each.
type Managed struct {
	Cluster string
	// Declared holds the fields that the configuration asks for, and nothing else.
	Declared *kube.Object
	// UID is empty before the object exists, and where the API shows none.
	UID types.UID
	// InGit means that a GitOps tool writes the object, and we only read it.
	InGit bool
	// Protected means that no prune may delete the object.
	Protected bool
	// Sensitive means that the declared fields hold a value that must not reach Git.
	Sensitive bool
	// AnyKind means that the user chose the kind. Its CRD may be removed, and after an import we cannot
	// tell the user's fields from a controller's.
	AnyKind bool
	// Conform, if set, rewrites a copy of the declared fields in the form that the live object uses, where
	// the kind has two ways to say one thing.
	Conform func(declared, live *kube.Object)
	// AlsoCompare, if set, adds to a copy of the declared fields those of live that undo them although nobody has
	// declared them. They then show as drift, and the next update removes them.
	AlsoCompare func(compared, live *kube.Object)
	// IgnoreFields holds JSON pointers that pass CheckIgnoredField. Such a field is written when its object or its
	// list item is made. After that it is never drift, and no update changes or removes it.
	IgnoreFields []string
	// OptionalKeys are the keys of a Secret's data that Git need not have before a hand-over.
	OptionalKeys []string
}

// declaredFor returns a copy of the declared fields, in the form that live uses. live may be nil.
func (o Managed) declaredFor(live *kube.Object) *kube.Object {
	declared := WithoutShield(o.Declared).DeepCopy()
	if o.Conform != nil && live != nil {
		o.Conform(declared, live)
	}
	return declared
}

// Ref names the object.
func (o Managed) Ref() clusters.Ref { return clusters.RefOf(o.Cluster, o.Declared) }

// Change is the create or the update of one object.
type Change struct {
	Desired Managed
	// Prior is nil for a create.
	Prior *Managed
	// MovedFrom names the field managers of the provider that had the object before a moved block.
	// The change ends their field ownership.
	MovedFrom []string
	// Adjust, if set, edits a copy of the declared fields just before each write. live is nil for a new object.
	Adjust func(desired, live *kube.Object)
	// Ours, if set, lets a create take over an unmarked object that it recognises.
	Ours func(live *kube.Object) bool
	// BeforeResume, if set, may refuse to write over the object that an earlier create has left.
	BeforeResume func(live *kube.Object) error
	// Prerequisites are written first, and belong to the object.
	Prerequisites Prerequisites
	// FoundAbsent says that the caller has just read the object and found none, so that a create need not read it again.
	FoundAbsent bool
	// Prepared says that PrepareFlips has been called for this change.
	Prepared bool
}

// Applied is an object as Apply has left it.
type Applied struct {
	Cluster string
	Object  *kube.Object
	InGit   bool
	// Resumed means that a create found the object of an earlier, unfinished one.
	Resumed bool
	// Before is the object as it was before the write. It is nil for a new object, and for one in Git.
	Before *kube.Object
	// Latest, if set, is the object as the caller's wait last read it. It saves Finish a read.
	Latest *kube.Object
	// OnFinish is a merge patch that Finish sends along when it removes the marks.
	OnFinish kube.Fields

	// created is what a create declared. It is nil for an update.
	created *kube.Object
	// desired is what Apply was asked to write.
	desired Managed
}

// Ref names the object.
func (a Applied) Ref() clusters.Ref { return clusters.RefOf(a.Cluster, a.Object) }

// Written lists the objects that one create or update of a resource has applied, in order.
type Written []Applied

// Marked names the objects that keep a mark until Finish.
func (w Written) Marked() []clusters.Ref {
	var refs []clusters.Ref
	for _, applied := range w {
		if !applied.InGit {
			refs = append(refs, applied.Ref())
		}
	}
	return refs
}

// Apply creates, resumes, updates or hands over one object. What it writes stays marked until Finish.
func (m Manager) Apply(ctx context.Context, change Change) (Applied, error) {
	if !change.Prepared {
		if err := m.PrepareFlips(ctx, change); err != nil {
			return Applied{}, err
		}
	}
	switch {
	case !change.Desired.InGit:
		return m.write(ctx, change)
	case change.Prior != nil && change.Prior.InGit:
		live, err := m.Await(ctx, change.Desired.Ref())
		return Applied{Cluster: change.Desired.Cluster, Object: live, InGit: true}, err
	}
	return m.handOver(ctx, change)
}
