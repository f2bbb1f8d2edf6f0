package kube_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

// copying is a plan that has begun, and a namespace of ConfigMaps.
type copying struct {
	*testing.T
	*kubetest.Store
	kube.Copies
}

func numbered(t kube.Type, i int) kube.Ref { return t.Named("default", fmt.Sprint("o", i)) }

func withCopies(t *testing.T, objects int, test func(c *copying)) {
	t.Helper()
	kubetest.Run(t, func(t *testing.T) {
		c := &copying{T: t, Store: kubetest.New(t)}
		for i := range objects {
			c.set(i, "old")
		}
		c.Begin()
		test(c)
	})
}

func (c *copying) set(i int, value string) {
	obj := numbered(kube.ConfigMap, i).New()
	kube.Set(obj.Object, value, "data", "value")
	c.PutAs(kubetest.OtherManager, obj)
}

// get is the read of a resource that finds nothing changed.
func (c *copying) get(ref kube.Ref) (obj *kube.Object, err error) {
	c.Confirm(c.Context(), func(ctx context.Context) bool {
		obj, err = new(kube.Snapshot).Get(ctx, c.Store, ref)
		return true
	})
	return obj, err
}

func (c *copying) readEach(t kube.Type, from, to int) {
	c.Helper()
	for i := from; i < to; i++ {
		if obj, err := c.get(numbered(t, i)); err != nil || kube.RefOf(obj) != numbered(t, i) {
			c.Errorf("reading %s: got %v and %v", numbered(t, i), obj, err)
		}
	}
}

func (c *copying) expectValue(i int, want string) {
	c.Helper()
	if obj, err := c.get(numbered(kube.ConfigMap, i)); err != nil || kube.String(obj.Object, "data", "value") != want {
		c.Errorf("got %v and %v, want the value %q", obj, err, want)
	}
}

func (c *copying) expectRequests(gets, lists int) {
	c.Helper()
	if g, l := len(c.Log(kubetest.Verbs(kubetest.Get))), len(c.Log(kubetest.Verbs(kubetest.List))); g != gets || l != lists {
		c.Errorf("got %d gets and %d lists, want %d and %d", g, l, gets, lists)
	}
	c.ClearLog()
}

func TestOneListServesManyConcurrentReads(t *testing.T) {
	withCopies(t, 1000, func(c *copying) {
		c.Before(kubetest.Match{}, func(kubetest.Request) error { time.Sleep(50 * time.Millisecond); return nil })
		var readers sync.WaitGroup
		for i := range 20 {
			readers.Go(func() { c.readEach(kube.ConfigMap, i*50, i*50+50) })
		}
		readers.Wait()
		c.expectRequests(8, 1)
	})
}

func TestAFewReadsInACrowdedNamespaceStaySingle(t *testing.T) {
	withCopies(t, 50, func(c *copying) {
		c.readEach(kube.ConfigMap, 0, 8)
		c.readEach(kube.ConfigMap, 0, 8)
		c.expectRequests(16, 0)
	})
}

func TestOnlyItsOwnGetSaysThatAnObjectIsGone(t *testing.T) {
	withCopies(t, 10, func(c *copying) {
		c.readEach(kube.ConfigMap, 0, 10)
		c.ClearLog()
		if _, err := c.get(numbered(kube.ConfigMap, 10)); kube.Classify(err) != kube.Gone {
			c.Errorf("got %v, want Gone", err)
		}
		c.Fail(kubetest.Verbs(kubetest.Get), kubetest.ErrUnavailable).Once()
		if _, err := c.get(numbered(kube.ConfigMap, 10)); kube.Classify(err) != kube.Transient {
			c.Errorf("got %v, want Transient", err)
		}
		c.set(10, "new")
		c.expectValue(10, "new")
		c.expectRequests(3, 0)
	})
}

func TestAListThatIsNoUseIsTriedOnce(t *testing.T) {
	lists := kubetest.Verbs(kubetest.List)
	for name, arrange := range map[string]func(c *copying){
		"forbidden": func(c *copying) { c.Fail(lists, kubetest.ErrForbidden) },
		"failing":   func(c *copying) { c.Fail(lists, kubetest.ErrUnavailable) },
		"too large": func(c *copying) {
			for i := range 25 {
				c.set(100+i, strings.Repeat("x", 1<<20))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withCopies(t, 30, func(c *copying) {
				arrange(c)
				c.readEach(kube.ConfigMap, 0, 20)
				c.expectRequests(20, 1)
				time.Sleep(2 * time.Minute)
				c.readEach(kube.ConfigMap, 20, 30)
				c.expectRequests(10, 0)
			})
		})
	}
}

func TestNoListFollowsReadsThatAllFail(t *testing.T) {
	withCopies(t, 10, func(c *copying) {
		for i := range 10 {
			// A list of all namespaces would find an object of that name.
			if obj, err := c.get(kube.ConfigMap.Named("", fmt.Sprint("o", i))); err == nil {
				c.Errorf("a read with no namespace found %v", obj)
			}
		}
		c.expectRequests(10, 0)
	})
}

func TestACopyIsNotUsed(t *testing.T) {
	for name, c := range map[string]struct {
		then        func(c *copying)
		gets, lists int
	}{
		"when it is old":     {func(*copying) { time.Sleep(time.Minute + time.Second) }, 0, 1},
		"after a write":      {func(c *copying) { c.End() }, 1, 0},
		"after a later read": {func(c *copying) { c.End(); c.Begin() }, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			want := c
			withCopies(t, 10, func(c *copying) {
				c.readEach(kube.ConfigMap, 0, 10)
				c.set(9, "new")
				c.expectValue(9, "old")
				c.ClearLog()
				want.then(c)
				c.expectValue(9, "new")
				c.expectRequests(want.gets, want.lists)
			})
		})
	}
}

func TestAListThatAWriteOvertakesIsDropped(t *testing.T) {
	withCopies(t, 10, func(c *copying) {
		c.readEach(kube.ConfigMap, 0, 8)
		c.After(kubetest.Verbs(kubetest.List), func(kubetest.Request) error {
			c.End()
			c.set(9, "new")
			return nil
		})
		c.expectValue(9, "new")
	})
}

func TestACopyOnlyConfirmsThatNothingHasChanged(t *testing.T) {
	withCopies(t, 10, func(c *copying) {
		seen := func(i int) (values []string) {
			c.Confirm(c.Context(), func(ctx context.Context) bool {
				obj, _ := new(kube.Snapshot).Get(ctx, c.Store, numbered(kube.ConfigMap, i))
				values = append(values, kube.String(obj.Object, "data", "value"))
				return false
			})
			return values
		}
		if diff := cmp.Diff([]string{"old"}, seen(0)); diff != "" {
			c.Errorf("an attempt that used no copy (-want +got):\n%s", diff)
		}
		c.readEach(kube.ConfigMap, 0, 10)
		c.set(9, "new")
		if diff := cmp.Diff([]string{"old", "new"}, seen(9)); diff != "" {
			c.Errorf("an attempt that used one (-want +got):\n%s", diff)
		}
		if obj, _ := new(kube.Snapshot).Get(c.Context(), c.Store, numbered(kube.ConfigMap, 9)); kube.String(obj.Object, "data", "value") != "new" {
			c.Errorf("a read outside Confirm got %v", obj)
		}
	})
}

func TestAStoreWithoutPagesIsAlwaysAsked(t *testing.T) {
	withCopies(t, 30, func(c *copying) {
		for i := range 30 {
			c.Confirm(c.Context(), func(ctx context.Context) bool {
				_, err := new(kube.Snapshot).Get(ctx, struct{ kube.Store }{c.Store}, numbered(kube.ConfigMap, i))
				return err == nil
			})
		}
		c.expectRequests(30, 0)
	})
}

func TestARequestThatEveryResourceSendsIsAnsweredFromACopy(t *testing.T) {
	withCopies(t, 3, func(c *copying) {
		for range 100 {
			c.expectValue(0, "old")
			c.Confirm(c.Context(), func(ctx context.Context) bool {
				objects, err := new(kube.Snapshot).List(ctx, c.Store, kube.Query{Type: kube.ConfigMap})
				if err != nil || len(objects) != 3 || kube.String(objects[0].Object, "data", "value") != "old" {
					c.Fatalf("got %v and %v", objects, err)
				}
				kube.Set(objects[0].Object, "scribbled", "data", "value")
				return true
			})
		}
		c.expectRequests(16, 16)
	})
}

func TestOnlySecretsLikeThoseThatAreReadAreKept(t *testing.T) {
	withCopies(t, 0, func(c *copying) {
		for i := range 40 {
			secret := numbered(kube.Secret, i).New()
			kube.SetSecretValue(secret, []string{"kubeconfig", "password"}[i/20], "value")
			c.PutAs(kubetest.OtherManager, secret)
		}
		c.readEach(kube.Secret, 0, 20)
		if lists := c.Requests(kubetest.Verbs(kubetest.List)); len(lists) != 1 || lists[0].Fields != "type=Opaque" {
			c.Errorf("got the lists %+v, want one of a single type", lists)
		}
		c.expectRequests(8, 1)
		c.readEach(kube.Secret, 20, 28)
		c.expectRequests(8, 0)
		c.readEach(kube.Secret, 0, 40)
		c.expectRequests(0, 1)
	})
}
