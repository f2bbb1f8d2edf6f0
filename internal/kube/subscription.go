package kube

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/fields"
)

// Watches shares one watch between all waits on the same objects. Its zero value is ready to use.
type Watches struct {
	mu     sync.Mutex
	caches map[watchKey]*watchCache
}

// Subscription is a Reader that answers from watches, and signals when something it has read changes.
// Its answers can lag behind the server.
type Subscription struct {
	watches *Watches
	caches  map[watchKey]*watchCache
	changed chan struct{}
}

// Subscribe starts no watch until something is read. Close the result.
func (w *Watches) Subscribe() *Subscription {
	return &Subscription{watches: w, caches: map[watchKey]*watchCache{}, changed: make(chan struct{}, 1)}
}

// Changed receives once after any number of changes.
func (s *Subscription) Changed() <-chan struct{} { return s.changed }

// Get implements Reader.
func (s *Subscription) Get(ctx context.Context, store Store, ref Ref) (*Object, error) {
	key := watchKey{store: store, query: Query{Type: ref.Type, Namespace: ref.Namespace}}
	// An empty namespace takes the narrow path too: it cannot be told from "all namespaces" in a list.
	if ref.Namespace != "" && !watchedByName[ref.Kind] {
		if objects, err := s.read(ctx, key, ref.Name); Classify(err) != Forbidden {
			return only(objects, ref, err)
		}
	}
	key.name = ref.Name
	key.query.Fields = fields.OneTermEqualSelector("metadata.name", ref.Name).String()
	objects, err := s.read(ctx, key, ref.Name)
	return only(objects, ref, err)
}

// watchedByName holds the kinds whose other objects are too private or too large to load.
var watchedByName = map[string]bool{"Secret": true, "ConfigMap": true}

func only(objects []*Object, ref Ref, err error) (*Object, error) {
	switch {
	case err != nil:
		return nil, err
	case len(objects) == 0:
		return nil, NotFound(ref)
	}
	return objects[0], nil
}

// List implements Reader.
func (s *Subscription) List(ctx context.Context, store Store, query Query) ([]*Object, error) {
	return s.read(ctx, watchKey{store: store, query: query}, everyName)
}

func (s *Subscription) read(ctx context.Context, key watchKey, name string) ([]*Object, error) {
	if s.caches[key] == nil {
		s.caches[key] = s.watches.acquire(ctx, key)
	}
	return s.caches[key].read(ctx, name, s.changed)
}

func (w *Watches) acquire(ctx context.Context, key watchKey) *watchCache {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.caches == nil {
		w.caches = map[watchKey]*watchCache{}
	}
	if w.caches[key] == nil {
		w.caches[key] = startWatchCache(ctx, key)
	}
	w.caches[key].users++
	return w.caches[key]
}

// linger keeps a watch open between one wait and the next, which would otherwise list everything again.
const linger = 5 * time.Second

// Close lets go of the subscription's watches.
func (s *Subscription) Close() {
	for key, f := range s.caches {
		f.forget(s.changed)
		delay := linger
		if key.name != "" {
			delay = 0 // No one else is likely to ask for it.
		}
		time.AfterFunc(delay, func() { s.watches.release(f) })
	}
	clear(s.caches)
}

func (w *Watches) release(f *watchCache) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f.users--; f.users == 0 {
		f.stop()
		delete(w.caches, f.watchKey)
	}
}
