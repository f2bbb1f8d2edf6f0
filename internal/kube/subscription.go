package kube

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/fields"
)

// Watches shares one watch between all waits on the same objects. Its zero value is ready to use.
type Watches struct {
	mu    sync.Mutex
	feeds map[feedKey]*feed
}

// Subscription is a Reader that answers from watches, and signals when something it has read changes.
// Its answers can lag behind the server.
type Subscription struct {
	watches *Watches
	feeds   map[feedKey]*feed
	changed chan struct{}
}

// Subscribe starts no watch until something is read. Close the result.
func (w *Watches) Subscribe() *Subscription {
	return &Subscription{watches: w, feeds: map[feedKey]*feed{}, changed: make(chan struct{}, 1)}
}

// Changed receives once after any number of changes.
func (s *Subscription) Changed() <-chan struct{} { return s.changed }

// Get implements Reader.
func (s *Subscription) Get(ctx context.Context, store Store, ref Ref) (*Object, error) {
	key := feedKey{store: store, query: Query{Type: ref.Type, Namespace: ref.Namespace}}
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
	return s.read(ctx, feedKey{store: store, query: query}, everyName)
}

func (s *Subscription) read(ctx context.Context, key feedKey, name string) ([]*Object, error) {
	if s.feeds[key] == nil {
		s.feeds[key] = s.watches.acquire(ctx, key)
	}
	return s.feeds[key].read(ctx, name, s.changed)
}

func (w *Watches) acquire(ctx context.Context, key feedKey) *feed {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.feeds == nil {
		w.feeds = map[feedKey]*feed{}
	}
	if w.feeds[key] == nil {
		w.feeds[key] = startFeed(ctx, key)
	}
	w.feeds[key].users++
	return w.feeds[key]
}

// linger keeps a watch open between one wait and the next, which would otherwise list everything again.
const linger = 5 * time.Second

// Close lets go of the subscription's watches.
func (s *Subscription) Close() {
	for key, f := range s.feeds {
		f.forget(s.changed)
		delay := linger
		if key.name != "" {
			delay = 0 // No one else is likely to ask for it.
		}
		time.AfterFunc(delay, func() { s.watches.release(f) })
	}
	clear(s.feeds)
}

func (w *Watches) release(f *feed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f.users--; f.users == 0 {
		f.stop()
		delete(w.feeds, f.feedKey)
	}
}
