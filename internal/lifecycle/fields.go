package lifecycle

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Observe returns live's values for the fields that declared has, and whether any of them differs.
// What other controllers and server defaults add is left out, and so is never drift.
func Observe(declared, live *kube.Object) (observed *kube.Object, drifted bool) {
	fields, _ := projectionFor(declared).project(declared.Object, live.Object).(kube.Fields)
	if namespace := declared.GetNamespace(); namespace != "" {
		kube.Set(fields, namespace, "metadata", "namespace") // The server drops it from a cluster-scoped object.
	}
	// Finalizers are a set that controllers add to.
	kube.SetList(fields, slices.DeleteFunc(declared.GetFinalizers(),
		func(name string) bool { return !slices.Contains(live.GetFinalizers(), name) }), "metadata", "finalizers")
	return &kube.Object{Object: fields}, !reflect.DeepEqual(fields, declared.Object)
}

type projection struct{ dropsEmptyMaps bool }

func projectionFor(declared *kube.Object) projection {
	// A CRD's group has a dot, and its objects are stored as they are sent.
	group := declared.GroupVersionKind().Group
	return projection{dropsEmptyMaps: !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")}
}

func (p projection) project(declared, live any) any {
	switch want := declared.(type) {
	case nil:
		return nil // Null declares nothing.
	case kube.Fields:
		have, _ := live.(kube.Fields)
		if have == nil && (len(want) > 0 || !p.dropsEmptyMaps) {
			return nil
		}
		seen := kube.Fields{}
		for key, value := range want {
			if found := p.project(value, have[key]); found != nil {
				seen[key] = found
			} else if isOmitted(value) {
				seen[key] = value
			}
		}
		return seen
	case []any:
		have, _ := live.([]any)
		if named := sameNames(want, have); named != nil {
			have = named
		}
		if len(have) != len(want) {
			return live
		}
		seen := make([]any, len(want))
		for i := range want {
			seen[i] = p.project(want[i], have[i])
		}
		return seen
	}
	if isCanonicalForm(declared, live) {
		return declared
	}
	return live
}

// sameNames picks from live the items that declared names, so that an injected sidecar or
// variable is not drift. It returns nil unless live has them all, each under a name of its own.
func sameNames(declared, live []any) []any {
	var picked []any
	taken := map[string]bool{"": true}
	for _, item := range declared {
		at := slices.IndexFunc(live, func(other any) bool { return nameOf(other) == nameOf(item) })
		if at < 0 || taken[nameOf(item)] {
			return nil
		}
		picked, taken[nameOf(item)] = append(picked, live[at]), true
	}
	return picked
}

// isCanonicalForm reports whether live is how Kubernetes writes the quantity or the duration declared,
// as "500m" is for 0.5, and "1h0m0s" for "1h".
func isCanonicalForm(declared, live any) bool {
	text, isText := live.(string)
	const longestQuantity = 24 // A longer one can take very long to parse.
	if !isText || declared == live || len(fmt.Sprint(declared)) > longestQuantity || strings.ContainsAny(fmt.Sprint(declared), "eE") {
		return false
	}
	if duration, err := time.ParseDuration(fmt.Sprint(declared)); err == nil && duration.String() == text {
		return true
	}
	quantity, err := resource.ParseQuantity(fmt.Sprint(declared))
	return err == nil && quantity.String() == text
}

// isOmitted reports whether a server that drops zero values would drop this one. An empty object
// is not such a value: `automated: {}` and `selector: {}` both mean something.
func isOmitted(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// Equal reports whether two declarations are the same.
func Equal(a, b *kube.Object) bool { return reflect.DeepEqual(a.Object, b.Object) }

// SameSpec reports whether two declarations are the same apart from their metadata.
func SameSpec(a, b *kube.Object) bool {
	withoutMetadata := kube.Fields{"metadata": nil}
	return reflect.DeepEqual(kube.MergePatch(a.Object, withoutMetadata), kube.MergePatch(b.Object, withoutMetadata))
}

// Preview returns live as it would be once desired has replaced previous.
func Preview(previous, desired, live *kube.Object) *kube.Object {
	return &kube.Object{Object: kube.MergePatch(live.Object, overlay(removals(previous, desired, live), desired.Object))}
}

// removals is the merge patch that removes what previous declared, desired does not, and live still has.
func removals(previous, desired, live *kube.Object) kube.Fields {
	if previous == nil {
		return nil
	}
	return dropped(previous.Object, desired.Object, live.Object)
}

// finalizerPatch changes our own finalizers and keeps those of others, which a merge patch of the declared list would drop.
func finalizerPatch(previous, desired, live *kube.Object) kube.Fields {
	wanted, before := desired.GetFinalizers(), previous.GetFinalizers()
	next := slices.DeleteFunc(live.GetFinalizers(), func(name string) bool { return slices.Contains(before, name) && !slices.Contains(wanted, name) })
	for _, name := range wanted {
		if !slices.Contains(next, name) {
			next = append(next, name)
		}
	}
	if slices.Equal(next, live.GetFinalizers()) {
		return nil
	}
	patch := kube.Fields{"metadata": kube.Fields{"finalizers": nil}}
	kube.SetList(patch, next, "metadata", "finalizers")
	return patch
}

func dropped(previous, desired, live kube.Fields) kube.Fields {
	patch := kube.Fields{}
	for key, was := range previous {
		wanted, stillWanted := desired[key]
		wasFields, nested := was.(kube.Fields)
		liveFields, _ := live[key].(kube.Fields)
		unchanged := reflect.DeepEqual(was, live[key]) || isCanonicalForm(was, live[key])
		switch {
		case !stillWanted && (unchanged || hasOnlyItems(kube.Maps(live, key), kube.Maps(previous, key))):
			patch[key] = nil
		case nested:
			wantedFields, _ := wanted.(kube.Fields)
			if below := dropped(wasFields, wantedFields, liveFields); len(below) > 0 {
				patch[key] = below
			}
		}
	}
	return patch
}

// hasOnlyItems reports whether a list holds just the declared items. What others have added to an item goes with it.
func hasOnlyItems(live, declared []kube.Fields) bool {
	pairs := pairItems(declared, live, func(int) bool { return false })
	return len(live) > 0 && len(live) == len(declared) && !slices.Contains(pairs, -1)
}

// overlay merges two merge patches. Where they disagree, top wins.
func overlay(base, top kube.Fields) kube.Fields {
	merged := kube.Fields{}
	maps.Copy(merged, base)
	for key, value := range top {
		if fields, nested := value.(kube.Fields); nested {
			value = overlay(kube.Map(base, key), fields)
		}
		merged[key] = value
	}
	return merged
}

// nameOf returns the name of a list's item, or "".
func nameOf(item any) string {
	fields, _ := item.(kube.Fields)
	return kube.String(fields, "name")
}

// DifferingFields returns the path of each declared field that has another value in observed.
func DifferingFields(declared, observed kube.Fields) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		if nested := kube.Map(declared, key); len(nested) > 0 {
			for _, below := range DifferingFields(nested, kube.Map(observed, key)) {
				paths = append(paths, key+"."+below)
			}
		} else if !reflect.DeepEqual(declared[key], observed[key]) {
			paths = append(paths, key)
		}
	}
	return paths
}
