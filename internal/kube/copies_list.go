package kube

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
)

const (
	// samples is how many objects of one kind and namespace are read singly, before a list is made for the rest.
	samples = 8
	// maxListed and listPatience give up a list that is likely to cost more than it saves.
	maxListed    = 10_000
	listPatience = 15 * time.Second
	// maxShapes ends the search for more Secrets where no two are alike.
	maxShapes = 16
)

// Pager is a Store that can list without holding the whole list.
type Pager interface {
	Store
	// Pages passes each page of a list to visit, and stops at the first error. It may ignore query.Fields.
	Pages(ctx context.Context, query Query, visit func(page []*Object) error) error
}

// crowd is what is known of the reads of one kind in one namespace. Copies.mu guards it.
type crowd struct {
	// names are those of the samples. sampled is closed once all are answered.
	names    []string
	answered int
	sampled  chan struct{}
	// readable says that a single read has succeeded, and refused that a list has failed.
	readable, refused bool
	// shapes are those of the Secrets that have been read singly, and listedShapes those that the last list has kept.
	shapes, listedShapes map[secretShape]bool
	// passedOver counts the single reads since that list of Secrets which it had no reason to keep.
	passedOver int
}

// secretShape tells the Secrets that a plan is reading from the others in their namespace, of which no copy is kept.
type secretShape struct{ secretType, keys string }

func shapeOf(secret *Object) secretShape {
	keys := slices.Sorted(maps.Keys(Map(secret.Object, "data")))
	return secretShape{cmp.Or(String(secret.Object, "type"), "Opaque"), strings.Join(keys, " ")}
}

// join counts a get that has found no copy. Once the samples are taken it also returns the end of the crowd's list,
// which it starts if need be.
func (c *Copies) join(ctx context.Context, get copyKey) (in *crowd, isSample bool, listed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := copyKey{store: get.store, query: get.query}
	if in = c.crowds[list]; in == nil {
		in = &crowd{sampled: make(chan struct{}), shapes: map[secretShape]bool{}}
		c.crowds[list] = in
	}
	switch {
	case slices.Contains(in.names, get.name):
		return in, false, nil
	case len(in.names) < samples:
		in.names = append(in.names, get.name)
		return in, true, nil
	}
	g := c.generation()
	if g.lists[in] == nil || (in.passedOver >= samples && len(in.shapes) > len(in.listedShapes)) {
		done := make(chan struct{})
		g.lists[in], in.passedOver = done, 0
		// Other reads wait for the list, so the cancellation of this one must not end it.
		go func(ctx context.Context) {
			defer close(done)
			c.list(ctx, g, in, list)
		}(context.WithoutCancel(ctx))
	}
	return in, false, g.lists[in]
}

// learn takes note of the answer to a single read. obj is nil if that has failed.
func (c *Copies) learn(in *crowd, isSample bool, obj *Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	in.readable = in.readable || obj != nil
	if obj != nil && isOfType(obj, Secret) {
		shape := shapeOf(obj)
		if len(in.shapes) < maxShapes {
			in.shapes[shape] = true
		}
		if in.listedShapes != nil && !in.listedShapes[shape] {
			in.passedOver++
		}
	}
	if isSample {
		if in.answered++; in.answered == samples {
			close(in.sampled)
		}
	}
}

var errListTooLarge = errors.New("the list is too large to keep")

// list copies a crowd's objects to g. It reports no error, because a single read finds out whatever matters.
func (c *Copies) list(ctx context.Context, g *generation, in *crowd, list copyKey) {
	ctx, cancel := context.WithTimeout(withRetryLimit(ctx, 0), listPatience)
	defer cancel()
	select {
	case <-in.sampled:
	case <-ctx.Done():
		return
	}
	c.mu.Lock()
	shapes, worthwhile := maps.Clone(in.shapes), in.readable && !in.refused && !c.ended
	in.listedShapes = shapes
	c.mu.Unlock()
	if !worthwhile {
		return
	}
	if copies, err := copiesOf(ctx, list, shapes); err != nil || !c.keep(g, copies) {
		c.mu.Lock()
		defer c.mu.Unlock()
		in.refused = true
	}
}

func copiesOf(ctx context.Context, list copyKey, shapes map[secretShape]bool) (map[copyKey][]byte, error) {
	query := list.query
	query.Fields = selectorFor(shapes)
	copies := map[copyKey][]byte{}
	listed, size := 0, 0
	err := list.store.Pages(ctx, query, func(page []*Object) error {
		for _, obj := range page {
			if !isOfType(obj, Secret) || shapes[shapeOf(obj)] {
				encoded := encodeCopy(obj)
				copies[copyKey{list.store, list.query, obj.GetName()}] = encoded
				size += len(encoded)
			}
		}
		if listed += len(page); listed > maxListed || size > maxCopyBytes {
			return errListTooLarge
		}
		return nil
	})
	return copies, err
}

// selectorFor keeps Secrets of other types, such as Helm's releases, from being sent at all. A selector can name only one type.
func selectorFor(shapes map[secretShape]bool) (selector string) {
	for shape := range shapes {
		ofType := fields.OneTermEqualSelector("type", shape.secretType).String()
		if selector != "" && selector != ofType {
			return ""
		}
		selector = ofType
	}
	return selector
}
