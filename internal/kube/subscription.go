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

// Changed receives once after any number of changes. Call it after reading, as it starts the watches on single objects.
func (s *Subscription) Changed() <-chan struct{} {
	for _, cache := range s.caches {
		cache.follow()
	}
	return s.changed
}

// Get implements Reader.
func (s *Subscription) Get(ctx context.Context, store Store, ref Ref) (*Object, error) {
	key := watchKey{store: store, query: Query{Type: ref.Type, Namespace: ref.Namespace}}
	byName := key
	byName.name, byName.query.Fields = ref.Name, fields.OneTermEqualSelector("metadata.name", ref.Name).String()
	// Waits in one namespace share a watch on the whole kind. The object is watched by name instead if that
	// is forbidden, or if there is no namespace, which in a list would mean all namespaces.
	if ref.Namespace != "" && !watchedByName[ref.Kind] && !s.pollsByName(byName) {
		if objects, err := s.read(ctx, key, ref.Name); Classify(err) != Forbidden {
			return singleObject(objects, ref, err)
		}
	}
	objects, err := s.read(ctx, byName, ref.Name)
	return singleObject(objects, ref, err)
}

// maxPolledByName is where one list of a whole kind becomes cheaper than a request for each further object.
const maxPolledByName = 8

// pollsByName reports whether an object of a store that cannot watch is asked for alone.
func (s *Subscription) pollsByName(object watchKey) bool {
	if !ListsNarrowly(object.store, object.query.Type) {
		return false
	}
	others := 0
	for key := range s.caches {
		if key == object {
			return true
		}
		if key.name != "" && key.store == object.store && key.query.Type == object.query.Type {
			others++
		}
	}
	return others < maxPolledByName
}

// watchedByName holds the kinds whose other objects are too private or too large to load.
var watchedByName = map[string]bool{"Secret": true, "ConfigMap": true}

func singleObject(objects []*Object, ref Ref, err error) (*Object, error) {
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

// Close releases the subscription's watches. Each stops once no other subscription uses it.
func (s *Subscription) Close() {
	for key, cache := range s.caches {
		cache.forget(s.changed)
		delay := linger
		if key.name != "" {
			delay = 0 // Another wait is unlikely to need a watch on this one object.
		}
		time.AfterFunc(delay, func() { s.watches.release(cache) })
	}
	clear(s.caches)
}

func (w *Watches) release(cache *watchCache) {
	w.mu.Lock()
	defer w.mu.Unlock()
	cache.users--
	if cache.users == 0 {
		cache.stop()
		delete(w.caches, cache.watchKey)
	}
}
