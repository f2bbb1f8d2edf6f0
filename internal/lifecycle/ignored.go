package lifecycle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// everyItem, as a step of a pointer, stands for each item of a list or key of a map.
const everyItem = "*"

var (
	strayTilde      = regexp.MustCompile(`~([^01]|$)`)
	pointerEscapes  = strings.NewReplacer("~1", "/", "~0", "~")
	ignorableInMeta = []string{"labels", "annotations", "finalizers", "ownerReferences"}
)

// CheckIgnoredField refuses what cannot be an entry of Managed.IgnoreFields.
func CheckIgnoredField(pointer string) error {
	steps := stepsOf(pointer)
	inMetadata := steps[0] == "metadata"
	switch {
	case !strings.HasPrefix(pointer, "/"):
		return fmt.Errorf("%q is not a JSON pointer: put a slash before each step, as in /spec/replicas or /webhooks/*/clientConfig/caBundle", pointer)
	case slices.Contains(steps, ""):
		return fmt.Errorf("%q has an empty step: remove the extra slash", pointer)
	case strayTilde.MatchString(pointer):
		return fmt.Errorf("%q has a stray ~: inside a key, write ~0 for a tilde and ~1 for a slash", pointer)
	case slices.Contains([]string{"apiVersion", "kind", everyItem}, steps[0]),
		inMetadata && (len(steps) == 1 || !slices.Contains(ignorableInMeta, steps[1])):
		return fmt.Errorf("%q covers a field that identifies the object: of apiVersion, kind and metadata, only metadata's %s can be ignored",
			pointer, strings.Join(ignorableInMeta, ", "))
	case inMetadata && len(steps) > 3 && (steps[1] == "labels" || steps[1] == "annotations"):
		return fmt.Errorf("%q has a slash inside a key: write that one as ~1, as in /metadata/%s/example.com~1key", pointer, steps[1])
	}
	return nil
}

func stepsOf(pointer string) []string {
	return kube.MapSlice(strings.Split(strings.TrimPrefix(pointer, "/"), "/"), pointerEscapes.Replace)
}

// leaveIgnored edits desired so that writing it over live changes no ignored field. isApply says
// that the write is a server-side apply, which can leave out the fields that are another manager's.
func (o Managed) leaveIgnored(desired, live *kube.Object, isApply bool) {
	if len(o.IgnoreFields) == 0 || live == nil {
		return
	}
	var owners ownership
	if isApply {
		owners = ownershipOf(live)
	}
	marks := maps.Clone(kube.Map(desired.Object, "metadata", markField(desired)))
	for _, pointer := range o.IgnoreFields {
		fieldCopy{ontoDeclared: true}.inMap(desired.Object, live.Object, stepsOf(pointer), owners)
	}
	// The marks of this write are not the user's to ignore.
	isMark := func(key string, _ any) bool { return strings.HasPrefix(key, MarkPrefix) }
	maps.DeleteFunc(kube.Map(desired.Object, "metadata", markField(desired)), isMark)
	for key, value := range marks {
		if isMark(key, value) {
			kube.Set(desired.Object, value, "metadata", markField(desired), key)
		}
	}
}

// withoutIgnored edits declared for a file in Git, where an ignored field would be written for ever. A list may be
// replaced whole, so inside one such a field gets its live value.
func (o Managed) withoutIgnored(declared, live *kube.Object) *kube.Object {
	for _, pointer := range o.IgnoreFields {
		for _, from := range []kube.Fields{live.Object, nil} {
			fieldCopy{ontoDeclared: true}.inMap(declared.Object, from, stepsOf(pointer), ownership{})
		}
	}
	return declared
}

// withIgnoredAsDeclared returns live as if each ignored field were as declared has it.
func (o Managed) withIgnoredAsDeclared(declared, live *kube.Object) *kube.Object {
	if len(o.IgnoreFields) > 0 {
		live = live.DeepCopy()
	}
	for _, pointer := range o.IgnoreFields {
		fieldCopy{}.inMap(live.Object, declared.Object, stepsOf(pointer), ownership{})
	}
	return live
}

// fieldCopy makes the fields at a pointer the same in a declaration and a live object. An index
// counts the declared items, wherever the live list has them. An item that only one side has stays as it is.
type fieldCopy struct{ ontoDeclared bool }

func (c fieldCopy) inMap(to, from kube.Fields, steps []string, owners ownership) {
	keys := steps[:1]
	if steps[0] == everyItem {
		keys = slices.AppendSeq(slices.Collect(maps.Keys(to)), maps.Keys(from))
	}
	for _, key := range keys {
		rest, below := steps[1:], owners.at("f:"+key)
		toItems, toIsList := to[key].([]any)
		fromItems, fromIsList := from[key].([]any)
		switch {
		case len(rest) == 0, (toIsList || fromIsList) && slices.Equal(rest, []string{everyItem}):
			delete(to, key)
			if value, present := from[key]; present && !below.isOthers() {
				to[key] = runtime.DeepCopyJSONValue(value)
			}
		case toIsList || fromIsList:
			c.inList(toItems, fromItems, rest, below)
		default:
			c.inNestedMap(to, from, key, rest, below)
		}
	}
}

func (c fieldCopy) inNestedMap(to, from kube.Fields, key string, steps []string, owners ownership) {
	nested := kube.Map(to, key)
	if to[key] == nil {
		nested = kube.Fields{}
	} else if nested == nil {
		return // The pointer leads through a plain value.
	}
	had := len(nested)
	c.inMap(nested, kube.Map(from, key), steps, owners)
	if len(nested) > 0 {
		to[key] = nested
	} else if had > 0 && from[key] == nil {
		delete(to, key)
	}
}

func (c fieldCopy) inList(to, from []any, steps []string, owners ownership) {
	declared, live := from, to
	if c.ontoDeclared {
		declared, live = to, from
	}
	for i, at := range pairValues(declared, live) {
		if at < 0 || (steps[0] != everyItem && steps[0] != strconv.Itoa(i)) {
			continue
		}
		target, source := &live[at], declared[i]
		if c.ontoDeclared {
			target, source = &declared[i], live[at]
		}
		if len(steps) == 1 {
			*target = runtime.DeepCopyJSONValue(source)
		} else if fields, isMap := (*target).(kube.Fields); isMap {
			sourceFields, _ := source.(kube.Fields)
			c.inMap(fields, sourceFields, steps[1:], owners.at(owners.keyOf(live[at])))
		}
	}
}

// pairValues is pairItems for a list of anything. Items that are not objects pair by position.
func pairValues(declared, live []any) []int {
	declaredMaps, liveMaps := mapsIn(declared), mapsIn(live)
	if len(declaredMaps) == len(declared) && len(liveMaps) == len(live) {
		return pairItems(declaredMaps, liveMaps, func(int) bool { return true })
	}
	pairs := slices.Repeat([]int{-1}, len(declared))
	for i := range min(len(declared), len(live)) {
		pairs[i] = i
	}
	return pairs
}

func mapsIn(list []any) []kube.Fields { return kube.Maps(kube.Fields{"items": list}, "items") }
