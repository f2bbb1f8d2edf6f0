package lifecycle

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A write replaces an atomic list whole, and all of Argo CD's lists are atomic. Whatever others have put
// in such a list would be lost, although no plan shows it: an item, such as Image Updater's Helm parameter,
// or a field of one of our items that we have no argument for. This file copies both into the write.

// listMerge is how one object's lists are merged.
type listMerge struct {
	// mayHaveDefaults is set where the server may have filled in what looks like another's field. A default that
	// suited an item can be wrong once it is edited, so only unchanged items and others' named items are kept whole.
	mayHaveDefaults bool
	// unclear is set to the key of a list in which we cannot tell which item another's fields belong to.
	unclear string
}

// inObject adds to desired's lists what live's have and no declaration of ours has had.
// earlier are our earlier declarations, or their shapes. mergedByServer is the managedFields
// notation for the lists that the server merges by itself, or nil if it merges none.
func (m *listMerge) inObject(desired, live kube.Fields, earlier []kube.Fields, mergedByServer kube.Fields) {
	for key, value := range live {
		if !slices.ContainsFunc(earlier, func(fields kube.Fields) bool { return fields[key] != nil }) && desired[key] == nil {
			continue // We have never written here, and the write leaves it alone.
		}
		merged := kube.Map(mergedByServer, "f:"+key)
		switch liveValue := value.(type) {
		case kube.Fields:
			mergeMap(desired, key, func(nested kube.Fields) { m.inObject(nested, liveValue, mapsAt(earlier, key), merged) })
		case []any:
			if !hasKeyedItems(merged) {
				m.inList(desired, live, earlier, key)
			}
		}
	}
}

// inItem is inObject inside an atomic list, where every field is replaced.
func (m *listMerge) inItem(desired, live kube.Fields, earlier []kube.Fields) {
	for key, value := range live {
		wasOurs := slices.ContainsFunc(earlier, func(fields kube.Fields) bool { return fields[key] != nil })
		if _, declared := desired[key]; !declared && !wasOurs {
			desired[key] = value
			continue
		}
		switch liveValue := value.(type) {
		case kube.Fields:
			mergeMap(desired, key, func(nested kube.Fields) { m.inItem(nested, liveValue, mapsAt(earlier, key)) })
		case []any:
			m.inList(desired, live, earlier, key)
		}
	}
}

// mergeMap lets fill add to the map at key, and makes that map only if fill has something to add.
func mergeMap(desired kube.Fields, key string, fill func(nested kube.Fields)) {
	if desired[key] != nil {
		if nested := kube.Map(desired, key); nested != nil {
			fill(nested)
		}
		return
	}
	nested := kube.Fields{}
	fill(nested)
	// A controller that rewrites an object adds empty fields, and those must not keep alive a map that we have dropped.
	if !kube.IsHollow(nested) {
		desired[key] = nested
	}
}

// inList handles lists of objects only. A difference in a list of strings always shows as drift.
func (m *listMerge) inList(desired, live kube.Fields, earlier []kube.Fields, key string) {
	wanted, have := kube.Maps(desired, key), kube.Maps(live, key)
	if whole, _ := desired[key].([]any); len(whole) != len(wanted) {
		return
	}
	// ours holds, for each live item, what we have declared for it before.
	ours := make([][]kube.Fields, len(have))
	for _, declaration := range earlier {
		items := kube.Maps(declaration, key)
		for i, at := range pairItems(items, have, func(int) bool { return true }) {
			if at >= 0 {
				ours[at] = append(ours[at], items[i])
			}
		}
	}
	pairs := pairItems(wanted, have, func(at int) bool { return len(ours[at]) > 0 })
	if !m.mayHaveDefaults && m.isUnclear(wanted, have, ours, pairs) {
		m.unclear = key
	}
	for i, at := range pairs {
		if at < 0 {
			continue
		}
		unchanged := slices.ContainsFunc(ours[at], func(item kube.Fields) bool { return reflect.DeepEqual(item, wanted[i]) })
		if unchanged || !m.mayHaveDefaults {
			m.inItem(wanted[i], have[at], ours[at])
		}
	}
	for at, item := range have {
		if len(ours[at]) == 0 && !slices.Contains(pairs, at) && (nameOf(item) != "" || !m.mayHaveDefaults) {
			wanted = append(wanted, item)
		}
	}
	kube.SetList(desired, wanted, key)
}

// isUnclear reports whether an edited item could as well have been paired with an added or a removed one,
// and that choice decides where another's fields go.
func (m *listMerge) isUnclear(wanted, have []kube.Fields, ours [][]kube.Fields, pairs []int) bool {
	hasOthers := func(at int) bool {
		others := kube.Fields{}
		m.inItem(others, have[at], ours[at])
		return !kube.IsHollow(others)
	}
	for i, at := range pairs {
		if at < 0 || nameOf(have[at]) != "" || contains(have[at], wanted[i]) {
			continue
		}
		shared := sharedValues(wanted[i], have[at])
		for added := range wanted {
			if pairs[added] < 0 && sharedValues(wanted[added], have[at]) == shared && hasOthers(at) {
				return true
			}
		}
		for removed := range have {
			dropped := len(ours[removed]) > 0 && !slices.Contains(pairs, removed)
			if dropped && sharedValues(wanted[i], have[removed]) == shared && (hasOthers(at) || hasOthers(removed)) {
				return true
			}
		}
	}
	return false
}

// withoutDroppedItems is the merge patch that removes the named items which prior has and applied lacks. In a list that
// the server merges by key, an apply leaves such an item if another manager owns any part of it.
func withoutDroppedItems(prior, applied, live kube.Fields) kube.Fields {
	patch := kube.Fields{}
	for key, was := range prior {
		if nested, isMap := was.(kube.Fields); isMap {
			if below := withoutDroppedItems(nested, kube.Map(applied, key), kube.Map(live, key)); len(below) > 0 {
				patch[key] = below
			}
			continue
		}
		have := kube.Maps(live, key)
		kept := slices.DeleteFunc(slices.Clone(have), func(item kube.Fields) bool {
			sameName := sameNameAs(item)
			return nameOf(item) != "" && slices.ContainsFunc(kube.Maps(prior, key), sameName) && !slices.ContainsFunc(kube.Maps(applied, key), sameName)
		})
		if len(kept) < len(have) {
			patch[key] = nil
			kube.SetList(patch, kept, key)
		}
	}
	return patch
}

// contains reports whether live has each of declared's values.
func contains(live, declared kube.Fields) bool {
	return reflect.DeepEqual(projection{}.project(declared, live), declared)
}

// pairItems returns, for each declared item, the index of the live item that it stands for, or -1.
// Items with names pair by name. The rest pair by content, and last by position. An item that differs
// is taken for an edit only of a live item that mayBeEdited accepts.
func pairItems(declared, live []kube.Fields, mayBeEdited func(at int) bool) []int {
	type candidate struct{ i, at, score int }
	named := slices.DeleteFunc(slices.Clone(live), func(item kube.Fields) bool { return nameOf(item) == "" })
	byName := hasUniqueNames(declared) && hasUniqueNames(named)
	var candidates []candidate
	for i, item := range declared {
		for at, other := range live {
			score := 0
			switch {
			case byName && nameOf(other) != "":
				score = math.MaxInt * count(nameOf(item) == nameOf(other))
			case contains(other, item):
				score = math.MaxInt/2 + count(i == at)
			case mayBeEdited(at):
				score = 2*sharedValues(item, other) + count(i == at)
			}
			if score > 0 {
				candidates = append(candidates, candidate{i, at, score})
			}
		}
	}
	// The best matches go first, so that a new item cannot take an edited one's place by position alone.
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	pairs := slices.Repeat([]int{-1}, len(declared))
	taken := make([]bool, len(live))
	for _, c := range candidates {
		if pairs[c.i] < 0 && !taken[c.at] {
			pairs[c.i] = c.at
			taken[c.at] = true
		}
	}
	return pairs
}

func hasUniqueNames(items []kube.Fields) bool {
	names := map[string]bool{}
	for _, item := range items {
		names[nameOf(item)] = true
	}
	return !names[""] && len(names) == len(items)
}

// sharedValues counts the fields that have the same value in both.
func sharedValues(a, b kube.Fields) (shared int) {
	for key, value := range a {
		if nested, isMap := value.(kube.Fields); isMap {
			shared += sharedValues(nested, kube.Map(b, key))
		} else {
			shared += count(reflect.DeepEqual(value, b[key]))
		}
	}
	return shared
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func mapsAt(all []kube.Fields, key string) []kube.Fields {
	return kube.MapSlice(all, func(fields kube.Fields) kube.Fields { return kube.Map(fields, key) })
}

// allManagedFields unites the field sets of all managers, in the server's own notation.
func allManagedFields(live *kube.Object) kube.Fields {
	return managedFieldsOf(live, func(string) bool { return true })
}

func managedFieldsOf(live *kube.Object, wanted func(manager string) bool) kube.Fields {
	all := kube.Fields{}
	for _, entry := range kube.Maps(live.Object, "metadata", "managedFields") {
		if wanted(kube.String(entry, "manager")) {
			all = kube.MergePatch(all, kube.Map(entry, "fieldsV1"))
		}
	}
	return all
}

// hasKeyedItems reports whether managedFields tracks a list item by item, which it does unless the list is atomic.
func hasKeyedItems(managed kube.Fields) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(managed)), func(key string) bool { return strings.HasPrefix(key, "k:") })
}
