package lifecycle

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Atomic stands, among applied fields, for a value that is owned as one piece whatever it holds.
type Atomic struct{}

// absentFields lists the declared fields that applied lacks.
func absentFields(declared *kube.Object, applied kube.Fields) []string {
	// The identity is in no field set, and a manifest may leave the namespace to its Application.
	return absent("", withoutIdentity(declared), applied)
}

func absent(path string, declared, applied any) []string {
	if _, covered := applied.(Atomic); covered || isOmitted(declared) {
		return nil
	}
	var missing []string
	switch want := declared.(type) {
	case kube.Fields:
		have, _ := applied.(kube.Fields)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			missing = append(missing, absent(strings.TrimPrefix(path+"."+key, "."), want[key], have[key])...)
		}
		// `automated: {prune: false}` has no field that matters, but its presence does.
		if have == nil && len(missing) == 0 && len(want) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(want)), isOmitted) {
			return []string{path}
		}
	case []any:
		have, _ := applied.([]any)
		for i, item := range want {
			missing = append(missing, absentItem(fmt.Sprintf("%s[%d]", path, i), item, have)...)
		}
	default:
		if applied == nil {
			return []string{path}
		}
	}
	return missing
}

// absentItem compares with whichever item fits best, as Git may have them in another order.
func absentItem(path string, item any, have []any) []string {
	fields, isObject := item.(kube.Fields)
	best, found := []string{path}, false
	for _, other := range have {
		otherFields, _ := other.(kube.Fields)
		name, named := otherFields["name"].(string)
		if (!isObject && !reflect.DeepEqual(item, other)) || (named && fields["name"] != nil && fields["name"] != name) {
			continue
		}
		if missing := absent(path, item, other); !found || len(missing) < len(best) {
			best, found = missing, true
		}
	}
	return best
}
