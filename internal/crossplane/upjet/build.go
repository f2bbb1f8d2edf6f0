package upjet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Overrides are the user's arguments.
type Overrides struct {
	ExternalName string
	// ForProvider is a JSON merge patch, in the CRD's names: kube.ParseYAML[kube.Fields] of for_provider.
	ForProvider       kube.Fields
	SecretRefs        map[string]string
	Ignore, Unmanaged []string
}

// Spec is what the managed resource declares, apart from its policies and its ProviderConfig.
type Spec struct {
	ExternalName string
	// ForProvider is never nil, and includes the references to Secrets. InitProvider is nil if nothing is ignored.
	ForProvider, InitProvider kube.Fields
	Secrets                   []SecretRef
	// Intended are the paths that for_provider sets or removes.
	Intended []string
	// Warning is empty, or names values that may be lost or overwritten, and entries of ignore that may have no effect.
	Warning string
}

// Problem is a fault that one argument causes or cures. Detail ends with the way on.
type Problem struct {
	// Argument is from, for_provider, secret_refs, ignore, unmanaged or external_name.
	Argument, Summary, Detail string
}

// Problems is the type of every error that Build returns.
type Problems []Problem

func (p Problems) Error() string {
	return strings.Join(kube.MapSlice(p, func(one Problem) string { return one.Summary + ": " + one.Detail }), "\n\n")
}

type builder struct {
	kind     *Kind
	m        Mapping
	o        Overrides
	spec     Spec
	problems Problems
	warnings []string
}

// Build makes the spec. It changes neither argument.
func (k *Kind) Build(m Mapping, o Overrides) (Spec, error) {
	b := &builder{kind: k, m: m, o: o, spec: Spec{ExternalName: cmp.Or(o.ExternalName, m.ExternalName)}}
	if strings.TrimSpace(b.spec.ExternalName) == "" {
		b.refuse("external_name", "No resource to adopt", "Set from to the Terraform resource, or external_name to the name "+
			"by which Crossplane finds it. To make a new cloud resource, use idp_object.")
	}
	b.applyPatch()
	b.addSecrets()
	b.checkUnplaced(b.unmanaged())
	b.checkRequired()
	b.applyIgnore()
	b.warnOfSharedLists()
	numberBlocks(k.root, b.spec.ForProvider)
	numberBlocks(k.root, b.spec.InitProvider)
	if len(b.problems) > 0 {
		return Spec{}, b.problems
	}
	b.spec.Warning = strings.Join(b.warnings, "\n\n")
	return b.spec, nil
}

func (b *builder) refuse(argument, summary, format string, args ...any) {
	b.problems = append(b.problems, Problem{argument, summary, fmt.Sprintf(format, args...)})
}

func (b *builder) refuseUnknownPath(argument, path string) {
	b.refuse(argument, "An entry of "+argument+" names nothing", "%s has nothing at %q. Write the path with Terraform's names, "+
		`and with an index after each block, as in "settings.0.tier" or "tags.Owner".`, b.kind, path)
}

func (b *builder) warnOfSharedLists() {
	shared := slices.DeleteFunc(slices.Clone(sharedLists[b.kind.family()]), func(name string) bool {
		return b.spec.ForProvider[camelCase(name)] == nil || covered(name, b.spec.Intended...)
	})
	if len(shared) > 0 {
		b.warnings = append(b.warnings, fmt.Sprintf("The spec has %s as state does, with whatever other resources have put there. "+
			"After the take-over Crossplane undoes their changes, and removes what they add. If there are any, set:\n\n  ignore = %s",
			strings.Join(shared, " and "), toHCL(sorted(b.o.Ignore, shared...))))
	}
}

// numberBlocks gives each of several blocks its own injected key. The server refuses two that both have the default.
func numberBlocks(f *field, value any) {
	list := asList(value)
	for i, item := range list {
		if key, block := f.item().fields["index"], asFields(item); key != nil && key.injected && len(list) > 1 && block != nil && block["index"] == nil {
			block["index"] = strconv.Itoa(i)
		}
		numberBlocks(f.item(), item)
	}
	for key, entry := range asFields(value) {
		if child := f.below(key); child != nil {
			numberBlocks(child, entry)
		}
	}
}

func (b *builder) checkRequired() {
	for _, name := range fieldNames(b.kind.root) {
		f := b.kind.root.fields[name]
		if !f.required || b.spec.ForProvider[name] != nil || f.isSecretRef() {
			continue
		}
		cause := ""
		if name == "region" {
			cause = " State has the region only from version 6 of the Terraform AWS provider."
		}
		b.refuse("for_provider", "The spec lacks "+name, "%s needs %s, which has no value.%s Set it:\n\n  for_provider = yamlencode(%s)",
			b.kind, name, cause, toHCL(kube.Fields{name: "<" + name + ">"}))
	}
}

// unmanaged checks the entries of unmanaged, and returns them as this package spells them.
func (b *builder) unmanaged() []string {
	var paths []string
	for _, path := range sorted(b.o.Unmanaged) {
		at, found := b.kind.find(b.m, path)
		switch {
		case slices.ContainsFunc(b.m.Unplaced, func(u Unplaced) bool { return u.Path == path }), slices.Contains(b.m.Spare, path):
			paths = append(paths, path)
		case !found && b.m.Imported:
		case !found:
			b.refuseUnknownPath("unmanaged", path)
		case b.hasSecretRef(at.path):
			b.refuse("unmanaged", "An argument is both managed and unmanaged", "%s is in secret_refs too. Remove it from one of them.", path)
		case at.field.inSpec && !at.field.isSecretRef() && !at.field.hidden:
			b.refuse("unmanaged", "An entry of unmanaged has a place in the spec", "%s manages %s. Remove it from unmanaged. "+
				"To have Crossplane leave it alone, set:\n\n  ignore = %s", b.kind, path, toHCL(sorted(b.o.Ignore, path)))
		default:
			paths = append(paths, at.path)
		}
	}
	return paths
}

// sorted returns the paths together, each once.
func sorted(paths []string, more ...string) []string {
	all := slices.Concat(paths, more)
	slices.Sort(all)
	return slices.Compact(all)
}

var explanations = map[Reason]string{
	NotInKind:  "the kind has no such field: it is a sensitive output, or an argument that this Crossplane provider lacks",
	StatusOnly: "the kind only reports it; a separate kind may be able to manage it",
	WrongType:  "its value does not fit the type of the kind's field",
	InClear:    "it is sensitive, and the kind would hold it in the clear",
	WriteOnly:  "it is write-only, and the kind takes no Secret for it",
}

func (b *builder) checkUnplaced(unmanaged []string) {
	b.checkSecrets(unmanaged)
	var lost, lines, doubtful []string
	for _, u := range b.m.Unplaced {
		switch {
		case covered(u.Path, b.spec.Intended...):
		case u.Reason == Expression:
			b.refuse("from", "Upjet would evaluate a value", "%s has text like ${function(...)}, which Upjet evaluates as HCL, so the "+
				"cloud would get another value. Change it in the resource, or set the field in for_provider.", u.Path)
		case slices.Contains(unmanaged, u.Path):
		case u.Reason == Doubtful:
			doubtful = append(doubtful, u.Path)
		default:
			lost, lines = append(lost, u.Path), append(lines, "  "+u.Path+": "+explanations[u.Reason])
		}
	}
	if len(lost) > 0 {
		b.refuse("unmanaged", "Some values have no place in the spec", "%s cannot hold these:\n\n%s\n\nNothing manages them once "+
			"Terraform has let go of the resource, unless another resource sets them. To accept that, set:\n\n  unmanaged = %s",
			b.kind, strings.Join(lines, "\n"), toHCL(sorted(b.o.Unmanaged, lost...)))
	}
	if len(doubtful) > 0 {
		b.warnings = append(b.warnings, fmt.Sprintf("%s only reports %s. That is as it should be for an output. If you set one of "+
			"them in Terraform, nothing manages it after the take-over. To silence this warning, set:\n\n  unmanaged = %s",
			b.kind, strings.Join(doubtful, ", "), toHCL(sorted(b.o.Unmanaged, doubtful...))))
	}
}
