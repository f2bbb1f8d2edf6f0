package kube

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// The performance guide states these.
const (
	// maxCopyAge is when all copies are dropped, counted from before the request for the first.
	maxCopyAge = time.Minute
	// maxCopyBytes limits all copies together. They are kept as JSON, which is several times smaller than an Object.
	maxCopyBytes = 24 << 20
	// repeatsBeforeCopy is how often one request is sent before its answer is kept.
	repeatsBeforeCopy = 16
)

// Copies makes an unchanged plan of many resources cheap. It answers their reads from one list for each kind and
// namespace, and from the last answer to a request that they all send. Only Confirm uses a copy, and only a Pager's
// objects are copied. It is safe for concurrent use, and its zero value is ready and keeps nothing until Begin.
type Copies struct {
	mu           sync.Mutex
	begun, ended bool
	// current is nil while nothing is kept.
	current *generation
	repeats map[copyKey]int
	crowds  map[copyKey]*crowd
}

// copyKey stands for a get, or with no name for a list.
type copyKey struct {
	store Pager
	query Query
	name  string
}

// generation holds the copies that expire together. Copies.mu guards it.
type generation struct {
	copies map[copyKey][]byte
	bytes  int
	// lists has a channel for each crowd's latest list, which is closed when that has ended.
	lists map[*crowd]chan struct{}
}

// Begin allows copies, unless End has been called.
func (c *Copies) Begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.begun {
		c.begun, c.repeats, c.crowds = true, map[copyKey]int{}, map[copyKey]*crowd{}
	}
}

// End drops all copies, and allows no more. It must be called before any write.
func (c *Copies) End() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended, c.current = true, nil
}

type borrowerKey struct{}

// borrower is one attempt that may read copies.
type borrower struct {
	*Copies
	used atomic.Bool
}

// Confirm runs attempt with a context under which a Snapshot may answer from copies. A copy can only confirm
// that nothing has changed: if attempt has used one and reports anything else, it runs again and asks the servers.
// So attempt must be safe to repeat, and each run must replace the result of the one before.
func (c *Copies) Confirm(ctx context.Context, attempt func(context.Context) (unchanged bool)) {
	b := &borrower{Copies: c}
	if !attempt(context.WithValue(ctx, borrowerKey{}, b)) && b.used.Load() {
		attempt(ctx)
	}
}

// borrowing returns nil unless copies of the store's objects may be used.
func borrowing(ctx context.Context, store Store) (*borrower, Pager) {
	b, _ := ctx.Value(borrowerKey{}).(*borrower)
	pager, isPager := store.(Pager)
	if b == nil || !isPager {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.begun || b.ended {
		return nil, nil
	}
	return b, pager
}

// getOrCopy is Store.Get. Only the server says that an object is gone, as no copy is made of an absence or an error.
func getOrCopy(ctx context.Context, store Store, ref Ref) (*Object, error) {
	b, pager := borrowing(ctx, store)
	if b == nil || ref.Name == "" {
		return store.Get(ctx, ref)
	}
	key := copyKey{pager, Query{Type: ref.Type, Namespace: ref.Namespace}, ref.Name}
	if copied, found := b.find(key); found {
		return copied[0], nil
	}
	in, isSample, listed := b.join(ctx, key)
	if listed != nil {
		b.await(ctx, listed)
		if copied, found := b.find(key); found {
			return copied[0], nil
		}
	}
	keep := b.keeper(key, listed != nil)
	obj, err := store.Get(ctx, ref)
	if err == nil {
		keep(obj)
	}
	b.learn(in, isSample, obj)
	return obj, err
}

// listOrCopy is Store.List.
func listOrCopy(ctx context.Context, store Store, query Query) ([]*Object, error) {
	keep := func(...*Object) {}
	if b, pager := borrowing(ctx, store); b != nil {
		key := copyKey{store: pager, query: query}
		if copied, found := b.find(key); found {
			return copied, nil
		}
		keep = b.keeper(key, false)
	}
	objects, _, err := store.List(ctx, query)
	if err == nil {
		keep(objects...)
	}
	return objects, err
}

// await counts a wait that takes up the deadline as a use of a copy, so that the attempt runs again.
func (b *borrower) await(ctx context.Context, listed <-chan struct{}) {
	select {
	case <-listed:
	case <-ctx.Done():
		b.used.Store(true)
	}
}

// find decodes the copy each time, so callers share no object.
func (b *borrower) find(key copyKey) ([]*Object, bool) {
	var encoded []byte
	b.mu.Lock()
	if b.current != nil {
		encoded = b.current.copies[key]
	}
	b.mu.Unlock()
	var decoded []Fields
	if encoded == nil || utiljson.Unmarshal(encoded, &decoded) != nil {
		return nil, false
	}
	b.used.Store(true)
	return MapSlice(decoded, func(fields Fields) *Object { return &Object{Object: fields} }), true
}

// keeper counts a request that is about to be sent. The result keeps its answer, if that is likely to be asked for again.
func (c *Copies) keeper(key copyKey, crowded bool) func(...*Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.repeats[key]++; !crowded && c.repeats[key] < repeatsBeforeCopy {
		return func(...*Object) {}
	}
	g := c.generation()
	return func(objects ...*Object) { c.keep(g, map[copyKey][]byte{key: encodeCopy(objects...)}) }
}

// generation returns the one for a request that is about to be sent. The caller holds mu.
func (c *Copies) generation() *generation {
	if c.current != nil {
		return c.current
	}
	g := &generation{copies: map[copyKey][]byte{}, lists: map[*crowd]chan struct{}{}}
	if !c.ended {
		c.current = g
		time.AfterFunc(maxCopyAge, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.current = nil
		})
	}
	return g
}

// keep adds all of the copies to g, or none if there is no room.
func (c *Copies) keep(g *generation, copies map[copyKey][]byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := g.bytes
	for key, encoded := range copies {
		total += len(encoded) - len(g.copies[key])
	}
	if total > maxCopyBytes {
		return false
	}
	g.bytes = total
	maps.Copy(g.copies, copies)
	return true
}

func encodeCopy(objects ...*Object) []byte {
	encoded, _ := json.Marshal(MapSlice(objects, func(obj *Object) Fields { return obj.Object })) //nolint:errchkjson // They were JSON.
	return encoded
}
