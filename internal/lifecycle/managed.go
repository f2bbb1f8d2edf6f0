package lifecycle

import (
	"context"
	"slices"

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
	// AnyKind means that the user chose the kind. Its CRD may be removed, and after an import we cannot
	// tell the user's fields from a controller's.
	AnyKind bool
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
}

// Applied is an object as Apply has left it.
type Applied struct {
	Cluster string
	Object  *kube.Object
	InGit   bool
	// Resumed means that a create found the object of an earlier, unfinished one.
	Resumed bool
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
	switch {
	case !change.Desired.InGit:
		return m.write(ctx, change)
	case change.Prior != nil && change.Prior.InGit:
		live, err := m.Await(ctx, change.Desired.Ref())
		return Applied{Cluster: change.Desired.Cluster, Object: live, InGit: true}, err
	}
	return m.handOver(ctx, change)
}

// Finish removes the marks. The first object's mark goes last, because it is the one that lets a create resume.
// An interrupt does not stop it, since the work that the marks record is done.
func (m Manager) Finish(ctx context.Context, written Written) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	for _, applied := range slices.Backward(written) {
		if applied.InGit || Settled(applied.Object) {
			continue
		}
		if _, err := m.Patch(ctx, applied.Cluster, applied.Object, withoutMarks(applied.Object)); err != nil {
			return err
		}
	}
	return nil
}

// Find returns nil only on proof that the object is gone.
func (m Manager) Find(ctx context.Context, o Managed) (*kube.Object, error) {
	if o.InGit {
		o.UID = "" // Git may make its objects again at any time.
	}
	if o.AnyKind {
		return m.readAnyVersion(ctx, o.Ref(), o.UID)
	}
	return m.Read(ctx, o.Ref(), o.UID)
}

// Observation is what a refresh has found out about one object.
type Observation struct {
	// Live is nil if the object is gone.
	Live *kube.Object
	// Drift holds the live values of the declared fields if any of them differs. It is nil otherwise,
	// and for an object in Git.
	Drift *kube.Object
	// Settled is false while the object has the mark of an unfinished write.
	Settled bool
}

// Refresh reads an object and compares it with its declaration.
func (m Manager) Refresh(ctx context.Context, o Managed) (Observation, error) {
	live, err := m.Find(ctx, o)
	if err != nil || live == nil {
		return Observation{}, err
	}
	found := Observation{Live: live, Settled: Settled(live)}
	if observed, drifted := Observe(o.Declared, live); drifted && !o.InGit {
		found.Drift = observed
	}
	return found, nil
}

// Deleter deletes an object in the way that its kind needs, and returns once it is gone.
type Deleter func(ctx context.Context, cluster string, live *kube.Object) error

// Remove deletes an object unless it is gone already or Git has it.
func (m Manager) Remove(ctx context.Context, o Managed, deleteObject Deleter) error {
	if o.InGit {
		return nil
	}
	live, err := m.Find(ctx, o)
	if err != nil || live == nil {
		return err
	}
	return deleteObject(ctx, o.Cluster, live)
}
