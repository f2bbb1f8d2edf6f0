package lifecycle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// difference is one way in which a live object departs from its declaration. A list of objects has one for each
// added item, each missing item and the order, so that a change to one of them does not make drift of the others.
type difference struct {
	// path leads to the field. Its step for a list item is the item's name in brackets, as an index would shift.
	path []string
	// declared is nil for an added item, and live for a missing field or item.
	declared, live any
}

// digest is how a difference is remembered without its values. It is a released format.
func (d difference) digest(object string) string {
	text, _ := json.Marshal([]any{object, d.path, d.declared, d.live}) //nolint:errchkjson // The values came from JSON.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

func (d difference) field() string {
	return strings.ReplaceAll(strings.Join(d.path, "."), ".[", "[")
}

// losesValue reports whether something that was declared, and is not empty, is missing.
func (d difference) losesValue() bool { return d.live == nil && !kube.IsHollow(d.declared) }

// undoDifferences returns a copy of live in which each difference that accept agrees to is as declared.
func undoDifferences(declared, live *kube.Object, accept func(difference) bool) *kube.Object {
	undone := live.DeepCopy()
	fields := withoutIdentity(declared.DeepCopy())
	if kube.RefOf(declared).Type == kube.Secret {
		// Even a digest would let a reader of state test guesses at a value.
		delete(fields, "data")
		delete(fields, "stringData")
	}
	delete(kube.Map(fields, "metadata"), "finalizers") // Observe compares them as a set.
	undoing{projectionFor(declared), accept}.inMap(nil, fields, undone.Object)
	return undone
}

type undoing struct {
	projection
	accept func(difference) bool
}

func (u undoing) inMap(path []string, declared, live kube.Fields) {
	for key, want := range declared {
		have, at := live[key], append(slices.Clip(path), key)
		if (have == nil && isOmitted(want)) || reflect.DeepEqual(u.project(want, have), want) {
			continue
		}
		wantFields, haveFields := kube.Map(declared, key), kube.Map(live, key)
		wantItems, haveItems := objectsOnly(want), objectsOnly(have)
		switch {
		case wantFields != nil && haveFields != nil:
			u.inMap(at, wantFields, haveFields)
		case have == nil && !kube.IsHollow(wantFields):
			// Key by key, because a map of annotations comes and goes with our own marks.
			restored := kube.Fields{}
			if u.inMap(at, wantFields, restored); len(restored) > 0 {
				live[key] = restored
			}
		case wantItems != nil && haveItems != nil:
			live[key] = kube.MapSlice(u.inList(at, wantItems, haveItems), func(item kube.Fields) any { return item })
		case u.accept(difference{at, want, have}):
			live[key] = want
		}
	}
}

func (u undoing) inList(path []string, declared, live []kube.Fields) []kube.Fields {
	pairs := pairItems(declared, live, func(int) bool { return true })
	var order []int // The declared items, as live has them.
	var undone []kube.Fields
	var slots []int // Where those items are in undone.
	// Among named items, neither the order nor the items of others are drift.
	named := hasUniqueNames(declared) && !slices.Contains(pairs, -1) &&
		!slices.ContainsFunc(declared, func(item kube.Fields) bool { return !slices.ContainsFunc(live, sameNameAs(item)) })
	for at, item := range live {
		if i := slices.Index(pairs, at); i >= 0 {
			u.inMap(append(slices.Clip(path), "["+nameOf(declared[i])+"]"), declared[i], item)
			order, slots = append(order, i), append(slots, len(undone))
		} else if !named && u.accept(difference{path, nil, item}) {
			continue
		}
		undone = append(undone, item)
	}
	sorted := slices.Sorted(slices.Values(order))
	if !named && !slices.Equal(order, sorted) && u.accept(difference{path, sorted, order}) {
		for n, i := range sorted {
			undone[slots[n]] = live[pairs[i]]
		}
	}
	for i, at := range pairs {
		if at < 0 && u.accept(difference{path, declared[i], nil}) {
			undone = slices.Insert(undone, min(i, len(undone)), declared[i])
		}
	}
	return undone
}

func sameNameAs(item kube.Fields) func(kube.Fields) bool {
	return func(other kube.Fields) bool { return nameOf(other) == nameOf(item) }
}

// objectsOnly returns the items of a list that holds objects and nothing else, or nil.
func objectsOnly(value any) []kube.Fields {
	list, _ := value.([]any)
	if items := mapsIn(list); len(items) == len(list) {
		return items
	}
	return nil
}
