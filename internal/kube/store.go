package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Store is an API that holds Kubernetes objects. A method that the API lacks fails with an
// Unsupported error, so a caller never needs to know which implementation it has.
type Store interface {
	Objects
	Discovery
	Policy
}

// NarrowLister is a Store that cannot watch, and that can list a part of some kinds. A wait polls each list that
// it reads from such a store, so it asks for no more than it needs.
type NarrowLister interface {
	ListsNarrowly(t Type) bool
}

// ListsNarrowly reports whether store is a NarrowLister for this kind.
func ListsNarrowly(store Store, t Type) bool {
	lister, ok := store.(NarrowLister)
	return ok && lister.ListsNarrowly(t)
}

// Objects reads and writes objects.
type Objects interface {
	Get(ctx context.Context, ref Ref) (*Object, error)
	List(ctx context.Context, query Query) (objects []*Object, resourceVersion string, err error)
	Watch(ctx context.Context, query Query, resourceVersion string) (watch.Interface, error)
	// Create fails with a Conflict error if the object exists.
	Create(ctx context.Context, obj *Object) (*Object, error)
	// Apply is a forced server-side apply.
	Apply(ctx context.Context, obj *Object) (*Object, error)
	// Patch is a JSON merge patch.
	Patch(ctx context.Context, ref Ref, patch Fields) (*Object, error)
	// Delete fails with a Conflict error if the object has another UID.
	Delete(ctx context.Context, ref Ref, uid types.UID) error
}

// Discovery tells which kinds an API has.
type Discovery interface {
	// Serves returns nil if the API has this kind in this version.
	Serves(ctx context.Context, t Type) error
	// ServedAs returns t in a version that the API serves. It fails with a NotYet error if there is none.
	ServedAs(ctx context.Context, t Type) (Type, error)
	// Catalog lists all kinds. That is slow on a large cluster.
	Catalog(ctx context.Context) (Catalog, error)
}

// Policy asks what an API would permit, and changes nothing.
type Policy interface {
	// Allowed asks whether our identity may use a verb on a resource.
	Allowed(ctx context.Context, verb, group, resource, namespace string) (bool, error)
	// DryRun sends an apply of obj through validation and admission.
	DryRun(ctx context.Context, obj *Object) error
	// Rehearse returns what an object would become if obj were applied: on the server side as serverSideManager,
	// or if that is empty as kubectl's client-side apply does to an existing object, apart from its removals.
	Rehearse(ctx context.Context, obj *Object, serverSideManager string) (*Object, error)
}
