package kube

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Reader reads from stores, either directly (Snapshot) or through watches (Subscription).
// A Reader serves one goroutine.
type Reader interface {
	Get(ctx context.Context, store Store, ref Ref) (*Object, error)
	List(ctx context.Context, store Store, query Query) ([]*Object, error)
}

// Snapshot reads from the server and remembers each result, errors included. Separate reads are
// made at separate times, so they need not agree with each other. Its zero value is ready to use.
// Within Copies.Confirm it may read a copy in place of the server.
type Snapshot struct {
	gets  map[storeRef]answer[*Object]
	lists map[storeQuery]answer[[]*Object]
}

type storeRef struct {
	store Store
	ref   Ref
}

type storeQuery struct {
	store Store
	query Query
}

type answer[T any] struct {
	value T
	err   error
}

type oneSnapshotKey struct{}

// WithOneSnapshot makes every Snapshot that is used under the context share its results, and answer a Get from
// an earlier List. It is for one goroutine that reads many objects and writes none.
func WithOneSnapshot(ctx context.Context) context.Context {
	return context.WithValue(ctx, oneSnapshotKey{}, &Snapshot{gets: map[storeRef]answer[*Object]{}})
}

// Get implements Reader.
func (s *Snapshot) Get(ctx context.Context, store Store, ref Ref) (*Object, error) {
	if shared, isShared := ctx.Value(oneSnapshotKey{}).(*Snapshot); isShared {
		s = shared
	}
	return remember(&s.gets, storeRef{store, ref}, func() (*Object, error) { return getOrCopy(ctx, store, ref) })
}

// List implements Reader.
func (s *Snapshot) List(ctx context.Context, store Store, query Query) ([]*Object, error) {
	shared, isShared := ctx.Value(oneSnapshotKey{}).(*Snapshot)
	if isShared {
		s = shared
	}
	return remember(&s.lists, storeQuery{store, query}, func() ([]*Object, error) {
		objects, err := listOrCopy(ctx, store, query)
		if isShared {
			for _, obj := range objects {
				s.gets[storeRef{store, RefOf(obj)}] = answer[*Object]{value: obj}
			}
		}
		return objects, err
	})
}

func remember[K comparable, T any](answers *map[K]answer[T], key K, ask func() (T, error)) (T, error) {
	known, ok := (*answers)[key]
	if !ok {
		known.value, known.err = ask()
		if *answers == nil {
			*answers = map[K]answer[T]{}
		}
		(*answers)[key] = known
	}
	return known.value, known.err
}

// NotFound returns the error for an object that does not exist. Classify reports it as Gone.
func NotFound(ref Ref) error {
	return apierrors.NewNotFound(schema.GroupResource{Group: ref.GroupKind().Group, Resource: strings.ToLower(ref.Kind)}, ref.Name)
}
