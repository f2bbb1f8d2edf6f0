package upjet

import (
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// applyIgnore moves each ignored field to initProvider. Upjet ignores changes to the fields that only initProvider has.
func (b *builder) applyIgnore() {
	const cannot = "An entry of ignore cannot be ignored"
	var moved []string
	for _, path := range sorted(b.o.Ignore) {
		at, found := b.kind.find(b.m, path)
		if !found && !slices.ContainsFunc(b.m.Unplaced, func(u Unplaced) bool { return u.Path == path }) {
			b.refuseUnknownPath("ignore", path)
			continue
		}
		hasValue := valueAt(b.spec.ForProvider, at.steps) != nil
		switch {
		case !found || !at.field.inSpec || at.field.hidden:
			b.refuse("ignore", cannot, "%s is not in the spec, so Crossplane does not change it. Remove it from ignore.", path)
		case covered(at.path, moved...):
		case at.steps[len(at.steps)-1].isIndex:
			b.refuse("ignore", cannot, "%s is one item of a list. Name the whole list, or a field of the item.", path)
		case !at.field.inInit || at.field.required:
			b.refuse("ignore", cannot, "%s needs %s in spec.forProvider. Remove it from ignore.", b.kind, path)
		case hasValue:
			b.warnOfLimits(at)
			moved = append(moved, at.path)
			b.spec.InitProvider = asFields(move(b.spec.ForProvider, b.spec.InitProvider, at.steps))
		case at.field.name == "" || b.blockOf(at) == nil:
			b.refuseUnknownPath("ignore", path)
		default:
			b.warnings = append(b.warnings, fmt.Sprintf("Ignoring %s has no effect, because Crossplane ignores only a field that "+
				"has a value. It may erase a value that is set later. Give the field one in for_provider, or remove it from ignore.", path))
		}
	}
}

// warnOfLimits names the places where Upjet ignores less than the path says.
func (b *builder) warnOfLimits(at place) {
	if b.kind.isTaggerField(at.field) {
		b.warnings = append(b.warnings, "Ignoring tags covers only the tags that the resource has now. The provider puts its own "+
			"in spec.forProvider.tags, and Crossplane then removes any other tag that is added later.")
	}
	i := slices.IndexFunc(at.steps, func(s step) bool { return s.isIndex })
	if i < 0 {
		return
	}
	// An older version of a CRD has an array even for a block that cannot repeat.
	hasObjects := b.kind.root.has(func(f *field) bool { return f.name != "" && f.shape == Object && f.isArgument() })
	if !hasObjects && !b.kind.Namespaced && len(asList(valueAt(b.spec.ForProvider, at.steps[:i]))) == 1 {
		return
	}
	// Upjet matches the path against a diff in which a set's blocks have a hash for an index.
	f, list := b.kind.root, ""
	for _, s := range at.steps[:i] {
		f, list = f.below(s.key), b.m.pathBelow(f, list, s.key)
	}
	b.warnings = append(b.warnings, fmt.Sprintf("Ignoring %s has no effect if %s is a set in Terraform, which the CRD does not tell. "+
		"Crossplane would then write the value, although it is not compared. For a set, ignore all of it:\n\n  ignore = %s",
		at.path, list, toHCL([]string{list})))
}

// move takes the value at steps out of from, and returns to with that value in it. The value must exist.
func move(from, to any, steps []step) any {
	if len(steps) == 0 {
		return from
	}
	first, rest := steps[0], steps[1:]
	if first.isIndex {
		// Upjet pairs the items of the two lists by position.
		list := asList(to)
		for len(list) <= first.index {
			list = append(list, kube.Fields{})
		}
		list[first.index] = move(asList(from)[first.index], list[first.index], rest)
		return list
	}
	fields := asFields(to)
	if fields == nil {
		fields = kube.Fields{}
	}
	fields[first.key] = move(asFields(from)[first.key], fields[first.key], rest)
	if len(rest) == 0 {
		delete(asFields(from), first.key)
	}
	return fields
}
