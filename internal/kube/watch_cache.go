package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

const everyName = ""

type watchKey struct {
	store Store
	query Query
	// name is set when the query selects one object, which can then be polled with get alone.
	name string
}

// watchCache mirrors the result of one query: by watch where it can, by polling where it cannot.
// client-go's reflector is not used because it hides errors and has no polling mode.
type watchCache struct {
	watchKey
	stop   context.CancelFunc
	users  int // guarded by Watches.mu
	loaded chan struct{}

	mu        sync.Mutex
	objects   map[string]map[string]*Object // by name, then namespace
	err       error
	listeners map[string]map[chan struct{}]bool // by name, so that an event wakes only its own waits
}

func startWatchCache(ctx context.Context, key watchKey) *watchCache {
	// The feed outlives the wait that happens to start it.
	ctx, stop := context.WithCancel(WithSingleRetry(context.WithoutCancel(ctx)))
	f := &watchCache{watchKey: key, stop: stop, loaded: make(chan struct{}), listeners: map[string]map[chan struct{}]bool{}}
	go f.run(ctx)
	return f
}

func (f *watchCache) run(ctx context.Context) {
	var backoff Backoff
	markLoaded := sync.OnceFunc(func() { close(f.loaded) })
	canWatch := true
	for {
		objects, version, err := f.load(ctx)
		f.replace(objects, err)
		markLoaded()
		if err == nil && canWatch && version != "" {
			err = f.watchLoop(ctx, version, &backoff)
			canWatch = Classify(err) != Forbidden && Classify(err) != Unsupported
		}
		if !backoff.Sleep(ctx) {
			return
		}
	}
}

func (f *watchCache) load(ctx context.Context) ([]*Object, string, error) {
	objects, version, err := f.store.List(ctx, f.query)
	unscoped := f.query.Namespace == "" && len(objects) > 0 && objects[0].GetNamespace() != ""
	if f.name == "" || (Classify(err) != Forbidden && !unscoped) {
		return objects, version, err
	}
	obj, err := f.store.Get(ctx, f.query.Named(f.query.Namespace, f.name))
	switch {
	case err == nil:
		return []*Object{obj}, "", nil
	case Classify(err) == Gone:
		return nil, "", nil
	}
	return nil, "", err
}

// watchLoop resumes a watch each time the server closes it, and returns once a fresh list is needed.
func (f *watchCache) watchLoop(ctx context.Context, version string, backoff *Backoff) error {
	for {
		started := time.Now()
		var err error
		if version, err = f.watchOnce(ctx, version); err != nil {
			return err
		}
		if time.Since(started) > 10*time.Second {
			*backoff = Backoff{}
		}
		if !backoff.Sleep(ctx) {
			return ctx.Err()
		}
	}
}

func (f *watchCache) watchOnce(ctx context.Context, version string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+requestTimeout)
	defer cancel()
	stream, err := f.store.Watch(ctx, f.query, version)
	if err != nil {
		return "", err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		obj, ok := event.Object.(*Object)
		if !ok || event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		version = obj.GetResourceVersion()
		if event.Type != watch.Bookmark {
			f.update(obj, event.Type == watch.Deleted)
		}
	}
	return version, nil
}

func (f *watchCache) replace(objects []*Object, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.objects, f.err = map[string]map[string]*Object{}, err
	for _, obj := range objects {
		f.put(obj)
	}
	for name := range f.listeners {
		f.notify(name)
	}
}

func (f *watchCache) update(obj *Object, deleted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if deleted {
		delete(f.objects[obj.GetName()], obj.GetNamespace())
	} else {
		f.put(obj)
	}
	f.notify(obj.GetName())
	f.notify(everyName)
}

func (f *watchCache) put(obj *Object) {
	if f.objects[obj.GetName()] == nil {
		f.objects[obj.GetName()] = map[string]*Object{}
	}
	f.objects[obj.GetName()][obj.GetNamespace()] = obj
}

func (f *watchCache) notify(name string) {
	for listener := range f.listeners[name] {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

// read returns the objects of that name, and signals listener whenever they change from then on.
func (f *watchCache) read(ctx context.Context, name string, listener chan struct{}) ([]*Object, error) {
	select {
	case <-f.loaded:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners[name] == nil {
		f.listeners[name] = map[chan struct{}]bool{}
	}
	f.listeners[name][listener] = true

	matching := f.objects
	if name != everyName {
		matching = map[string]map[string]*Object{name: f.objects[name]}
	}
	var objects []*Object
	for _, byNamespace := range matching {
		for _, obj := range byNamespace {
			objects = append(objects, obj)
		}
	}
	return objects, f.err
}

func (f *watchCache) forget(listener chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, listeners := range f.listeners {
		if delete(listeners, listener); len(listeners) == 0 {
			delete(f.listeners, name)
		}
	}
}
