package kube

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

var (
	watchedRef   = widget.Named("team", "a")
	errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "widgets"}, "", errors.New("RBAC"))
)

// scriptedStore holds one object, records its requests, and lets a test send the watch events.
type scriptedStore struct {
	Store
	mu                sync.Mutex
	object            *Object
	listErr, watchErr error
	requests          []string
	stream            *watch.RaceFreeFakeWatcher
}

func atVersion(ref Ref, version int) *Object {
	obj := ref.New()
	obj.SetResourceVersion(strconv.Itoa(version))
	return obj
}

func (s *scriptedStore) Get(context.Context, Ref) (*Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.object, nil
}

func (s *scriptedStore) List(_ context.Context, query Query) ([]*Object, string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, "list "+query.Fields)
	if s.listErr != nil {
		return nil, "", s.listErr
	}
	return []*Object{s.object}, s.object.GetResourceVersion(), nil
}

func (s *scriptedStore) Watch(ctx context.Context, _ Query, version string) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, "watch "+version)
	if s.watchErr != nil {
		return nil, s.watchErr
	}
	s.stream = watch.NewRaceFreeFake()
	context.AfterFunc(ctx, s.stream.Stop)
	return s.stream, nil
}

// do runs action while the cache is idle, and then gives the cache time for its longest backoff.
func (s *scriptedStore) do(action func()) {
	synctest.Wait()
	s.mu.Lock()
	action()
	s.mu.Unlock()
	time.Sleep(4 * time.Second)
	synctest.Wait()
}

func (s *scriptedStore) wantRequests(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(want, s.requests); diff != "" {
		t.Errorf("requests (-want +got):\n%s", diff)
	}
}

func (s *scriptedStore) wantVersion(t *testing.T, subscription *Subscription, want string) {
	t.Helper()
	obj, err := subscription.Get(t.Context(), s, RefOf(s.object))
	if err != nil || obj.GetResourceVersion() != want {
		t.Fatalf("got %v, %v, want version %s", obj, err, want)
	}
}

// withSubscription also checks for leaks: synctest fails a test whose goroutines outlive it.
func withSubscription(t *testing.T, test func(*testing.T, *scriptedStore, *Subscription)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		subscription := new(Watches).Subscribe()
		defer time.Sleep(2 * linger)
		defer subscription.Close()
		test(t, &scriptedStore{object: atVersion(watchedRef, 1)}, subscription)
	})
}

func signalled(subscription *Subscription) bool {
	select {
	case <-subscription.Changed():
		return true
	default:
		return false
	}
}

func TestSubscriptionsShareAWatchAndWakeSeparately(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, first *Subscription) {
		second := first.watches.Subscribe()
		defer second.Close()
		store.wantVersion(t, first, "1")
		if _, err := second.Get(t.Context(), store, widget.Named("team", "b")); Classify(err) != Gone {
			t.Errorf("a missing object: got %v", err)
		}
		store.do(func() { store.stream.Modify(atVersion(watchedRef, 2)) })
		if !signalled(first) || signalled(second) {
			t.Error("the event must wake only the subscription that read its object")
		}
		store.wantVersion(t, first, "2")
		store.do(func() { store.stream.Delete(atVersion(watchedRef, 3)) })
		if _, err := first.Get(t.Context(), store, watchedRef); Classify(err) != Gone {
			t.Errorf("a deleted object: got %v", err)
		}
		store.wantRequests(t, "list ", "watch 1")
	})
}

func TestClosedWatchResumesFromItsBookmark(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, subscription *Subscription) {
		store.wantVersion(t, subscription, "1")
		store.do(func() {
			store.stream.Action(watch.Bookmark, atVersion(widget.Named("", ""), 7))
			store.stream.Stop()
		})
		store.wantRequests(t, "list ", "watch 1", "watch 7")
		if signalled(subscription) {
			t.Error("a bookmark is not a change")
		}
	})
}

func TestExpiredWatchListsAgain(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, subscription *Subscription) {
		store.wantVersion(t, subscription, "1")
		store.do(func() {
			store.object = atVersion(watchedRef, 9)
			store.stream.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		})
		store.wantRequests(t, "list ", "watch 1", "list ", "watch 9")
		store.wantVersion(t, subscription, "9")
	})
}

func TestSubscriptionPollsWhenItCannotWatch(t *testing.T) {
	for name, c := range map[string]struct {
		listErr, watchErr error
		wantWatches       int
	}{
		"watch is forbidden":  {watchErr: errForbidden, wantWatches: 1},
		"watch is not served": {watchErr: apierrors.NewMethodNotSupported(schema.GroupResource{}, "watch"), wantWatches: 1},
		"only get is allowed": {listErr: errForbidden, watchErr: errForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			withSubscription(t, func(t *testing.T, store *scriptedStore, subscription *Subscription) {
				store.listErr, store.watchErr = c.listErr, c.watchErr
				store.wantVersion(t, subscription, "1")
				subscription.Changed()
				store.do(func() { store.object = atVersion(watchedRef, 2) })
				if !signalled(subscription) {
					t.Error("the change was not signalled")
				}
				store.wantVersion(t, subscription, "2")
				watches := 0
				store.do(func() {
					for _, request := range store.requests {
						if request == "watch 1" || request == "watch 2" {
							watches++
						}
					}
				})
				if watches != c.wantWatches {
					t.Errorf("got %d attempts to watch, want %d", watches, c.wantWatches)
				}
			})
		})
	}
}

func TestSubscriptionReportsAnOutageAndRecovers(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, subscription *Subscription) {
		store.listErr = apierrors.NewServiceUnavailable("restarting")
		if _, err := subscription.Get(t.Context(), store, watchedRef); Classify(err) != Transient {
			t.Errorf("during the outage: got %v", err)
		}
		store.do(func() { store.listErr = nil })
		store.wantVersion(t, subscription, "1")
	})
}

func TestSecretIsWatchedByNameOnceAChangeIsAwaited(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, subscription *Subscription) {
		store.object = atVersion(Secret.Named("team", "a"), 1)
		store.wantVersion(t, subscription, "1")
		store.wantRequests(t, "list metadata.name=a")
		subscription.Changed()
		store.wantRequests(t, "list metadata.name=a", "watch 1")
	})
}

func TestWatchLingersForTheNextWait(t *testing.T) {
	withSubscription(t, func(t *testing.T, store *scriptedStore, first *Subscription) {
		store.wantVersion(t, first, "1")
		first.Close()
		time.Sleep(linger / 2)
		second := first.watches.Subscribe()
		store.wantVersion(t, second, "1")
		time.Sleep(2 * linger)
		store.wantRequests(t, "list ", "watch 1")
		if store.stream.IsStopped() {
			t.Error("the watch stopped while it was in use")
		}
		second.Close()
		time.Sleep(2 * linger)
		if !store.stream.IsStopped() {
			t.Error("the watch is still open with no subscription")
		}
	})
}
