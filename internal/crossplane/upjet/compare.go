package upjet

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Compare compares a spec with status.atProvider in both directions. It leaves out what is in initProvider,
// outputs, references, Secrets and Crossplane's tags. It reads only ForProvider, InitProvider and Intended of the spec.
// False and 0 in the spec must be observed, but need not be in the spec when they are observed,
// unless the CRD gives another default.
func (k *Kind) Compare(m Mapping, spec Spec, atProvider kube.Fields) Differences {
	found := comparer{k, m}.compare(k.root, sides{
		want: plainFields(spec.ForProvider), ignored: spec.InitProvider, observed: plainFields(atProvider), keep: asFields,
	})
	for i := range found {
		found[i].Intended = covered(found[i].Path, spec.Intended...)
	}
	slices.SortStableFunc(found, func(a, b Difference) int { return cmp.Compare(a.Path, b.Path) })
	return found
}

// Changes compares two values of spec.forProvider by the same rules: Want is from before, and Observed from after.
// It shows what an update changes, or what late initialisation added. A path's first part names the attribute.
// A field that after adds as false or 0 shows only if the arguments are swapped.
func (k *Kind) Changes(m Mapping, before, after kube.Fields) Differences {
	return k.Compare(m, Spec{ForProvider: before}, after)
}

type comparer struct {
	kind *Kind
	m    Mapping
}

// sides are the values of one field in forProvider, initProvider and atProvider.
type sides struct {
	want, ignored, observed any
	path                    string
	// keep makes the for_provider that gives the field a value.
	keep func(value any) kube.Fields
	// inBlock says that the spec has the block that the field is in, so that the field's default applies.
	inBlock bool
}

// compare goes down to scalars and lists of them, so that no difference holds an output or a hidden field.
func (c comparer) compare(f *field, s sides) Differences {
	switch {
	case s.want == nil && s.ignored != nil && !c.kind.isTaggerField(f):
		return nil
	case f.shape == Map, f.shape == Object:
		return c.entries(f, s)
	case f.isBlock() && len(f.element.fields) > 0:
		return c.blocks(f, s)
	case s.want == nil && isBlank(s.observed) && f.name != "" && !f.isBlock() && !c.getsDefault(f, s), c.same(f, s.want, s.observed):
		return nil
	case f.hidden:
		return Differences{{Path: s.path, Want: hide(s.want), Observed: hide(s.observed)}}
	}
	return Differences{{Path: s.path, Want: s.want, Observed: s.observed, keep: s.keep(s.observed)}}
}

// getsDefault reports whether an update would replace an observed false or 0 with the field's default. A number that
// Terraform's state lacks is passed over, since its default is mostly the cloud's own, and applies only with a feature.
func (c comparer) getsDefault(f *field, s sides) bool {
	return f.hasDefault && s.inBlock && (f.shape == Bool || f.shape == Number && c.m.ID == "")
}

func hide(value any) any {
	if value == nil {
		return nil
	}
	return sensitive
}

func (c comparer) entries(f *field, s sides) Differences {
	want, observed := asFields(s.want), asFields(s.observed)
	var found Differences
	for _, key := range keysOf(want, observed) {
		child := f.below(key)
		if child == nil || !child.isArgument() || child.isSecretRef() || f.shape == Map && slices.Contains(TagKeys, key) {
			continue
		}
		found = append(found, c.compare(child, sides{
			want[key], asFields(s.ignored)[key], observed[key], c.m.pathBelow(f, s.path, key),
			func(value any) kube.Fields { return s.keep(kube.Fields{key: value}) }, want != nil,
		})...)
	}
	// The side that has the block may hold outputs, which argumentsOf leaves out.
	isEmpty := func(block any) bool { return asFields(block) != nil && len(asFields(argumentsOf(f, block))) == 0 }
	switch {
	case len(found) > 0 || !f.isChoice() || s.path == "" || s.ignored != nil:
	case observed == nil && isEmpty(s.want):
		found = Differences{{Path: s.path, Want: kube.Fields{}}}
	case want == nil && isEmpty(s.observed):
		found = Differences{{Path: s.path, Observed: kube.Fields{}, keep: s.keep(kube.Fields{})}}
	}
	return found
}

// blocks compares without regard to order, unless that is known to matter, since a CRD does not say whether blocks are
// a list or a set. Those that have no equal are paired in order, so that a difference names a field and not a whole block.
func (c comparer) blocks(f *field, s sides) Differences {
	want, observed := asList(s.want), asList(s.observed)
	keep := s.keep(argumentsOf(f, s.observed))
	pair := func(i int, other any) Differences {
		return c.compare(f.element, sides{
			itemAt(want, i), itemAt(asList(s.ignored), i), other, indexed(s.path, i), func(any) kube.Fields { return keep }, false,
		})
	}
	ordered := slices.Contains(orderedBlocks[c.kind.family()], f.name)
	unpaired, rest := pairUp(len(want), observed, func(i int, other any) bool { return !ordered && len(pair(i, other)) == 0 })
	for i := len(want); len(unpaired) < len(rest); i++ {
		unpaired = append(unpaired, i)
	}
	var found Differences
	for n, i := range unpaired {
		found = append(found, pair(i, itemAt(rest, n))...)
	}
	return found
}

// pairUp finds an equal among the others for each of count items. It returns the items and the others that are left.
func pairUp(count int, others []any, equal func(i int, other any) bool) (unpaired []int, rest []any) {
	rest = slices.Clone(others)
	for i := range count {
		if j := slices.IndexFunc(rest, func(other any) bool { return equal(i, other) }); j >= 0 {
			rest = slices.Delete(rest, j, j+1)
		} else {
			unpaired = append(unpaired, i)
		}
	}
	return unpaired, rest
}

// argumentsOf returns the part of an observed value that a spec can hold.
func argumentsOf(f *field, value any) any {
	switch {
	case f.shape == List:
		return kube.MapSlice(asList(value), func(item any) any { return argumentsOf(f.element, item) })
	case f.shape != Object:
		return value
	}
	arguments := kube.Fields{}
	for name, entry := range asFields(value) {
		if child := f.fields[name]; child != nil && child.inSpec && !child.hidden && !child.injected && !isAbsent(entry) {
			arguments[name] = argumentsOf(child, entry)
		}
	}
	return arguments
}

func (c comparer) same(f *field, a, b any) bool {
	if isAbsent(a) || isAbsent(b) {
		// An entry of a map is there even if it is empty, as a tag with no value is.
		return isAbsent(a) && isAbsent(b) && (f.name != "" || (a == nil) == (b == nil))
	}
	if f.shape != List {
		return reflect.DeepEqual(meaning(a), meaning(b))
	}
	listA, listB := asList(a), asList(b)
	if !f.isSet && c.kind.showsSets {
		return slices.EqualFunc(listA, listB, func(a, b any) bool { return c.same(f.element, a, b) })
	}
	unpaired, rest := pairUp(len(listA), listB, func(i int, other any) bool { return c.same(f.element, listA[i], other) })
	return len(unpaired)+len(rest) == 0
}

// meaning reads a string that holds a JSON object or array, such as a policy, whose layout the cloud may change.
func meaning(value any) any {
	text, _ := value.(string)
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if parsed, ok := parseJSON(text); ok {
			return parsed
		}
	}
	return value
}
