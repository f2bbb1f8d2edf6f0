package upjet

import (
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

var shapeNames = map[Shape]string{
	String: "a string, in quotes if it looks like a number", Number: "a number", Bool: "true or false",
	List: "a list", Map: "a map", Object: "one object", JSON: "a value",
}

func (b *builder) applyPatch() {
	patch := plainFields(b.o.ForProvider)
	b.checkPatch(b.kind.root, patch, "")
	b.noteIntended(b.kind.root, patch, "")
	b.spec.ForProvider = kube.MergePatch(plainFields(b.m.ForProvider), patch)
}

// noteIntended stops at a list, which a merge patch replaces whole.
func (b *builder) noteIntended(f *field, patch kube.Fields, path string) {
	for _, key := range keysOf(patch) {
		child, at := f.below(key), b.m.pathBelow(f, path, key)
		switch nested := asFields(patch[key]); {
		case child == nil:
		case nested != nil && child.shape != JSON && (len(nested) > 0 || child.shape == Map || len(child.fields) > 0):
			b.noteIntended(child, nested, at)
		default:
			b.spec.Intended = append(b.spec.Intended, at)
		}
	}
}

// checkPatch checks a value against the schema. Its path is in the CRD's names, as the user wrote it.
// No message quotes a value, which may be a secret that is in the wrong place.
func (b *builder) checkPatch(f *field, value any, path string) {
	switch text, _ := value.(string); {
	case !shapeFits(f.shape, value):
		b.refuse("for_provider", "A field of for_provider has the wrong type", "In %s %s, %s must be %s.",
			b.kind.APIVersion, b.kind.Kind, path, shapeNames[f.shape])
	case expression.MatchString(text):
		b.refuse("for_provider", "Upjet would evaluate a value", "%s has text like ${function(...)}, which Upjet evaluates as HCL. "+
			"Write the result in its place.", path)
	case f.shape == List:
		for i, item := range asList(value) {
			b.checkPatch(f.element, item, indexed(path, i))
		}
	case f.shape == Map, f.shape == Object:
		entries := asFields(value)
		for _, key := range keysOf(entries) {
			at := join(path, key)
			if (f.shape == Map || b.checkName(f, key, at)) && entries[key] != nil {
				b.checkPatch(f.below(key), entries[key], at)
			}
		}
	}
}

// checkName reports whether for_provider may set a field of a block.
func (b *builder) checkName(f *field, name, path string) bool {
	const unknown = "for_provider has an unknown field"
	exact, similar := f.fields[name], f.child(name)
	switch {
	case f.secretFor(name) != nil, exact != nil && exact.isSecretRef() && !exact.inStatus:
		b.refuse("for_provider", "for_provider sets a sensitive argument", "%s is sensitive. Keep its value in a Secret, "+
			"remove it from for_provider, and name the Secret in secret_refs under the path of %s.",
			path, b.m.spell(strings.TrimSuffix(name, secretSuffix)))
	case similar != nil && similar.hidden:
		b.refuse("for_provider", "for_provider sets a sensitive argument", "%s is sensitive, and %s would hold it in the clear, "+
			"as would state and the manifest. Remove it from for_provider.", path, b.kind)
	case similar == nil:
		b.refuse("for_provider", unknown, "%s has no spec.forProvider.%s. See its fields with:\n\n  kubectl explain %s.spec.forProvider --api-version=%s",
			b.kind, path, strings.ToLower(b.kind.Kind), b.kind.APIVersion)
	case !similar.inSpec:
		b.refuse("for_provider", unknown, "%s only reports %s, in its status. Remove it from for_provider.", b.kind, path)
	case exact == nil:
		b.refuse("for_provider", unknown, "for_provider takes the CRD's names. Write %s for %s.", similar.name, path)
	default:
		return true
	}
	return false
}
