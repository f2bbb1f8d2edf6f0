package upjet

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// SecretRef is where a sensitive argument's value is kept.
type SecretRef struct {
	Path    string
	Sources []SecretSource
}

// SecretSource is one key of a Secret, or a whole Secret if Key is empty. Namespace is empty for a namespaced kind.
type SecretSource struct{ Namespace, Name, Key string }

// String is the source as secret_refs has it.
func (s SecretSource) String() string {
	return strings.Trim(s.Namespace+"/"+s.Name+"/"+s.Key, "/")
}

// selectorParts names the parts that a reference takes, in the order in which secret_refs has them.
func selectorParts(ref *field) []string {
	return slices.DeleteFunc([]string{"namespace", "name", "key"}, func(part string) bool { return ref.item().fields[part] == nil })
}

// secretForm is the pattern of an entry of secret_refs, such as "<name>/<key>".
func secretForm(ref *field) string {
	form := "<" + strings.Join(selectorParts(ref), ">/<") + ">"
	if ref.shape == List {
		return form + ",..."
	}
	return form
}

func (b *builder) addSecrets() {
	for _, path := range slices.Sorted(maps.Keys(b.o.SecretRefs)) {
		at, found := b.kind.find(b.m, path)
		if !found {
			b.refuseUnknownPath("secret_refs", path)
			continue
		}
		block := b.blockOf(at)
		switch {
		case !at.field.isSecretRef():
			b.refuse("secret_refs", "An entry of secret_refs is not sensitive", "%s takes no Secret for %s. Remove the entry.", b.kind, path)
		case block == nil:
			b.refuse("secret_refs", "An entry of secret_refs names nothing", "The spec does not have the block that %s is in. "+
				"Correct the index, or remove the entry.", path)
		case b.hasSecretRef(at.path):
			b.refuse("secret_refs", "An argument is in secret_refs twice", "%s is %s. Remove one of the entries.", path, at.path)
		default:
			b.addSecret(block, at, b.o.SecretRefs[path])
		}
	}
}

// blockOf returns the block or the map of the spec that a place is in, or nil.
func (b *builder) blockOf(at place) kube.Fields {
	return asFields(valueAt(b.spec.ForProvider, at.steps[:len(at.steps)-1]))
}

func (b *builder) addSecret(block kube.Fields, at place, text string) {
	ref := SecretRef{Path: at.path}
	var selectors []any
	for item := range strings.SplitSeq(text, ",") {
		selector := parseSelector(selectorParts(at.field), strings.TrimSpace(item))
		if selector == nil || len(selectors) > 0 && at.field.shape != List {
			// The entry is not quoted, as it may be the secret itself.
			b.refuse("secret_refs", "An entry of secret_refs does not name a Secret", "The entry for %s must have the form %q.",
				at.path, secretForm(at.field))
			break
		}
		selectors = append(selectors, selector)
		ref.Sources = append(ref.Sources,
			SecretSource{kube.String(selector, "namespace"), kube.String(selector, "name"), kube.String(selector, "key")})
	}
	b.spec.Secrets = append(b.spec.Secrets, ref)
	if at.field.shape == List {
		block[at.field.name] = selectors
	} else {
		block[at.field.name] = itemAt(selectors, 0)
	}
}

func parseSelector(names []string, text string) kube.Fields {
	faults := map[string]func(string) []string{
		"namespace": validation.IsDNS1123Label, "name": validation.IsDNS1123Subdomain, "key": validation.IsConfigMapKey,
	}
	parts := strings.Split(text, "/")
	if len(parts) != len(names) {
		return nil
	}
	selector := kube.Fields{}
	for i, name := range names {
		if len(faults[name](parts[i])) > 0 {
			return nil
		}
		selector[name] = parts[i]
	}
	return selector
}

func (b *builder) hasSecretRef(path string) bool {
	return slices.ContainsFunc(b.spec.Secrets, func(ref SecretRef) bool { return ref.Path == path })
}

// checkSecrets wants a Secret for each sensitive argument that has a value or that the CRD requires.
func (b *builder) checkSecrets(unmanaged []string) {
	paths := b.m.Secrets
	for name, f := range b.kind.root.fields {
		if f.required && f.isSecretRef() {
			paths = sorted(paths, b.m.spell(strings.TrimSuffix(name, secretSuffix)))
		}
	}
	missing := kube.Fields{}
	var optional []string
	for _, path := range paths {
		at, found := b.kind.find(b.m, path)
		switch {
		case !found || !at.field.isSecretRef():
			if !slices.Contains(unmanaged, path) {
				b.refuse("secret_refs", "A sensitive argument has no place in the spec", "%s %s takes no Secret for %s, as it did "+
					"when the resource was adopted. Set version to one that does.", b.kind.APIVersion, b.kind.Kind, path)
			}
		case b.blockOf(at) == nil, b.hasSecretRef(at.path), !at.field.required && slices.Contains(unmanaged, at.path):
		// The plain twin of a write-only argument sets the same thing.
		case b.hasSecretRef(strings.TrimSuffix(at.path, "_wo")):
		default:
			missing[path] = secretForm(at.field)
			if !at.field.required {
				optional = append(optional, path)
			}
		}
	}
	if len(missing) == 0 {
		return
	}
	otherwise := ""
	if len(optional) > 0 {
		otherwise = "\n\nOr leave it out, if the cloud never gives the value back, as with a database's password. An update erases " +
			"a secret that the cloud gives back and the spec lacks, and no check shows that. To leave it out, set:\n\n  unmanaged = " +
			toHCL(sorted(b.o.Unmanaged, optional...))
	}
	b.refuse("secret_refs", "A sensitive argument needs a Secret", "%s reads %s from a Secret. Put the value in one, "+
		"and add to secret_refs:\n\n  secret_refs = %s%s", b.kind, strings.Join(keysOf(missing), " and "), toHCL(missing), otherwise)
}
