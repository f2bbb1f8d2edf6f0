package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	everyName = ""
	// healthyWatchAge is how long a watch must last for its end to count as routine, which resets the backoff.
	healthyWatchAge = 10 * time.Second
)

type watchKey struct {
	store Store
	query Query
	// name is set when the query selects one object, which can then be polled with get alone.
	name string
}

// watchCache mirrors the result of one query: by watch where it can, by polling where it cannot.
// client-go's reflector is not used because it cannot poll, or work with only the get permission.
type watchCache struct {
	watchKey
	stop   context.CancelFunc
	users  int // guarded by Watches.mu
	loaded chan struct{}
	// followed is closed by follow, once someone waits for a change.
	followed chan struct{}
	follow   func()

	mu        sync.Mutex
	objects   map[string]map[string]*Object // by name, then namespace
	err       error
	listeners map[string]map[chan struct{}]bool // by name, so that an event wakes only its own waits
}

func startWatchCache(ctx context.Context, key watchKey) *watchCache {
	// Other waits share the cache, so it must outlive the context of the wait that starts it.
	ctx, stop := context.WithCancel(WithSingleRetry(context.WithoutCancel(ctx)))
	c := &watchCache{watchKey: key, stop: stop, loaded: make(chan struct{}), listeners: map[string]map[chan struct{}]bool{}}
	c.followed = make(chan struct{})
	c.follow = sync.OnceFunc(func() { close(c.followed) })
	// The first read of a single object often ends the wait, which then needs no watch. Other caches serve later waits too.
	if key.name == "" {
		c.follow()
	}
	go c.run(ctx)
	return c
}

func (c *watchCache) run(ctx context.Context) {
	var backoff Backoff
	markLoaded := sync.OnceFunc(func() { close(c.loaded) })
	canWatch := true
	for {
		objects, version, err := c.load(ctx)
		c.replace(objects, err)
		markLoaded()
		select {
		case <-c.followed:
		case <-ctx.Done():
			return
		}
		if err == nil && canWatch && version != "" {
			err = c.watchLoop(ctx, version, &backoff)
			canWatch = Classify(err) != Forbidden && Classify(err) != Unsupported
		}
		if !backoff.Sleep(ctx) {
			return
		}
	}
}

// load lists the query, or gets its one object if listing is forbidden. An empty version means that the result cannot be watched.
func (c *watchCache) load(ctx context.Context) ([]*Object, string, error) {
	objects, version, err := c.store.List(ctx, c.query)
	// A namespaced object was named without its namespace. Get reports that mistake, while a list matches in any namespace.
	lacksNamespace := c.query.Namespace == "" && len(objects) > 0 && objects[0].GetNamespace() != ""
	if c.name == "" || (Classify(err) != Forbidden && !lacksNamespace) {
		return objects, version, err
	}
	obj, err := c.store.Get(ctx, c.query.Named(c.query.Namespace, c.name))
	switch {
	case err == nil:
		return []*Object{obj}, "", nil
	case Classify(err) == Gone:
		return nil, "", nil
	}
	return nil, "", err
}

// watchLoop resumes a watch each time the server closes it, and returns once a fresh list is needed.
func (c *watchCache) watchLoop(ctx context.Context, version string, backoff *Backoff) error {
	for {
		started := time.Now()
		reached, err := c.watchOnce(ctx, version)
		switch {
		case err != nil:
			return err
		case time.Since(started) > healthyWatchAge:
			*backoff = Backoff{}
		case reached == version:
			// A gateway that answers each watch with an empty 200 would otherwise hide every change.
			return nil
		}
		version = reached
		if !backoff.Sleep(ctx) {
			return ctx.Err()
		}
	}
}

func (c *watchCache) watchOnce(ctx context.Context, version string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+requestTimeout)
	defer cancel()
	stream, err := c.store.Watch(ctx, c.query, version)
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
			c.update(obj, event.Type == watch.Deleted)
		}
	}
	return version, nil
}

func (c *watchCache) replace(objects []*Object, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	c.objects = map[string]map[string]*Object{}
	for _, obj := range objects {
		c.put(obj)
	}
	for name := range c.listeners {
		c.notify(name)
	}
}

func (c *watchCache) update(obj *Object, deleted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if deleted {
		delete(c.objects[obj.GetName()], obj.GetNamespace())
	} else {
		c.put(obj)
	}
	c.notify(obj.GetName())
	c.notify(everyName)
}

func (c *watchCache) put(obj *Object) {
	if c.objects[obj.GetName()] == nil {
		c.objects[obj.GetName()] = map[string]*Object{}
	}
	c.objects[obj.GetName()][obj.GetNamespace()] = obj
}

func (c *watchCache) notify(name string) {
	for listener := range c.listeners[name] {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

// read returns the objects of that name, and signals listener whenever they change from then on.
func (c *watchCache) read(ctx context.Context, name string, listener chan struct{}) ([]*Object, error) {
	select {
	case <-c.loaded:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners[name] == nil {
		c.listeners[name] = map[chan struct{}]bool{}
	}
	c.listeners[name][listener] = true

	matching := c.objects
	if name != everyName {
		matching = map[string]map[string]*Object{name: c.objects[name]}
	}
	var objects []*Object
	for _, byNamespace := range matching {
		for _, obj := range byNamespace {
			objects = append(objects, obj)
		}
	}
	return objects, c.err
}

func (c *watchCache) forget(listener chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, listeners := range c.listeners {
		delete(listeners, listener)
		if len(listeners) == 0 {
			delete(c.listeners, name)
		}
	}
}
