// Package kubetest is an in-memory kube.Store for unit tests. It works inside testing/synctest.
//
// It keeps an API server's rules for metadata, preconditions, finalizers, watches and field ownership.
// It has no schemas, defaults or controllers: nothing writes a status or collects garbage unless the test does.
// It has no status subresource either, so a test of what a write may do to a status needs a real server.
// Unlike kube.Client it never retries, so an injected error reaches the caller.
package kubetest

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Store is one API server. Its methods are safe for concurrent use. Set its fields before the first request.
type Store struct {
	// NoApply refuses server-side apply, and so dry runs, as Upbound Cloud does.
	NoApply bool
	// NoWatch refuses watches.
	NoWatch bool
	// Silent lists the API versions that the catalog reports as not answering.
	Silent []string
	// WatchLag delays each event of a watch.
	WatchLag time.Duration
	// WatchLagOf adds to WatchLag by kind, so that the events of two kinds arrive out of order.
	WatchLagOf map[string]time.Duration
	// Mutate, if set, edits each object before it is stored, as a mutating webhook does.
	Mutate func(obj *kube.Object)

	t testing.TB

	mu      sync.Mutex
	served  map[kube.Type]Kind
	objects map[key]*kube.Object
	version int
	history []change
	// changed is closed and replaced after each change.
	changed  chan struct{}
	requests []Request
	hooks    []*Hook
}

var _ kube.Pager = (*Store)(nil)

// New returns a Store that has the namespace "default", and serves the common built-in kinds and these namespaced ones.
func New(t testing.TB, namespaced ...kube.Type) *Store {
	// Versions start above the one that kube.OnlyIfAbsent sends.
	s := &Store{t: t, served: map[kube.Type]Kind{}, objects: map[key]*kube.Object{}, version: 100, changed: make(chan struct{})}
	s.Serve(builtIn...)
	for _, served := range namespaced {
		s.Serve(Kind{Type: served})
	}
	s.AddNamespace("default")
	return s
}

// Run runs a test on synctest's fake clock. It then lets shared watches expire, which synctest would report as a deadlock.
func Run(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(t)
	})
}

// Get implements kube.Store.
func (s *Store) Get(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	return s.onObject(ctx, Request{Verb: Get, Ref: ref}, s.existing)
}

// List implements kube.Store.
func (s *Store) List(ctx context.Context, query kube.Query) (objects []*kube.Object, version string, err error) {
	err = s.handle(ctx, queryRequest(List, query), func() error {
		matches, err := s.matcher(query)
		if err != nil {
			return err
		}
		for _, obj := range s.objects {
			if matches(obj) {
				objects = append(objects, inVersion(obj, query.Type))
			}
		}
		slices.SortFunc(objects, byNamespaceAndName)
		version = strconv.Itoa(s.version)
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return objects, version, nil
}

// Pages implements kube.Pager. All pages are logged as one List.
func (s *Store) Pages(ctx context.Context, query kube.Query, visit func([]*kube.Object) error) error {
	const pageSize = 500
	objects, _, err := s.List(ctx, query)
	for page := range slices.Chunk(objects, pageSize) {
		if err := visit(page); err != nil {
			return err
		}
	}
	return err
}

// Create implements kube.Store. Like kube.Client, it applies where it can. Either way it is logged as one Create.
func (s *Store) Create(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	request := objectRequest(Create, obj)
	return s.onObject(ctx, request, func(ref kube.Ref) (*kube.Object, error) {
		sent := &kube.Object{Object: overWire(request.Body)}
		if s.NoApply {
			return s.post(ref, sent, kube.FieldManager)
		}
		kube.OnlyIfAbsent(sent)
		return s.apply(ref, sent, kube.FieldManager)
	})
}

// Apply implements kube.Store.
func (s *Store) Apply(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	return s.onObject(ctx, objectRequest(Apply, obj), func(ref kube.Ref) (*kube.Object, error) {
		if s.NoApply {
			return nil, errNoApply
		}
		return s.apply(ref, obj, kube.FieldManager)
	})
}

// DryRun implements kube.Store.
func (s *Store) DryRun(ctx context.Context, obj *kube.Object) error {
	_, err := s.dryRun(ctx, obj)
	return err
}

func (s *Store) dryRun(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	return s.onObject(ctx, objectRequest(DryRun, obj), func(ref kube.Ref) (*kube.Object, error) {
		if s.NoApply {
			return nil, errNoApply
		}
		return s.applied(ref, obj, kube.FieldManager)
	})
}

// Patch implements kube.Store.
func (s *Store) Patch(ctx context.Context, ref kube.Ref, patch kube.Fields) (*kube.Object, error) {
	return s.onObject(ctx, Request{Verb: Patch, Ref: ref, Body: overWire(patch)}, func(ref kube.Ref) (*kube.Object, error) {
		return s.patch(ref, patch, kube.FieldManager)
	})
}

// Delete implements kube.Store.
func (s *Store) Delete(ctx context.Context, ref kube.Ref, uid types.UID) error {
	_, err := s.onObject(ctx, Request{Verb: Delete, Ref: ref}, func(ref kube.Ref) (*kube.Object, error) {
		return s.delete(ref, uid)
	})
	return err
}

// Allowed implements kube.Store. It permits everything, unless a hook fails it with Forbidden.
// The request's Kind is the verb and the resource, such as "patch applications".
func (s *Store) Allowed(ctx context.Context, verb, group, resource, namespace string) (bool, error) {
	ref := kube.Type{APIVersion: group, Kind: verb + " " + resource}.Named(namespace, "")
	err := s.handle(ctx, Request{Verb: Review, Ref: ref}, func() error { return nil })
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return err == nil, err
}

// onObject handles a request for one object, and returns a copy of the result.
func (s *Store) onObject(ctx context.Context, request Request, do func(kube.Ref) (*kube.Object, error)) (*kube.Object, error) {
	var result *kube.Object
	err := s.handle(ctx, request, func() error {
		ref, err := s.scoped(request.Ref)
		if err != nil {
			return err
		}
		result, err = do(ref)
		return err
	})
	if err != nil {
		return nil, err
	}
	return inVersion(result, request.Type), nil
}

// Rehearse implements kube.Store. For another manager than ours it replaces each list whole, as an API server does for a custom kind.
func (s *Store) Rehearse(ctx context.Context, obj *kube.Object, manager string) (*kube.Object, error) {
	if manager == kube.FieldManager {
		return s.dryRun(ctx, obj)
	}
	live, err := s.Get(ctx, kube.RefOf(obj))
	if err != nil {
		return nil, err
	}
	return &kube.Object{Object: kube.MergePatch(live.Object, obj.Object)}, nil
}
