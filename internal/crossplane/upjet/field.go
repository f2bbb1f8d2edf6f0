package upjet

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const secretSuffix = "SecretRef"

// field is one place in a CRD's schema, with forProvider, initProvider and atProvider laid over each other.
type field struct {
	name    string
	shape   Shape
	element *field            // Of a List or a Map.
	fields  map[string]*field // Of an Object, by the CRD's names.

	inSpec, inInit, inStatus bool
	// A required field must be in forProvider. One that is requiredToWrite may be in initProvider instead.
	required, requiredToWrite bool
	isSet                     bool
	// hidden marks a field that is plain in the CRD although its value is a secret.
	hidden bool
	// injected marks the key that Upjet adds to a list's blocks for server-side apply. Terraform never sees it.
	injected bool
	// hasDefault says that the description gives a default other than false or 0.
	hasDefault bool
}

// documentedDefault matches how the providers' documentation, which is the only record of it in a CRD, gives a default.
var documentedDefault = regexp.MustCompile(`(?i)\bdefaults?(\s+value)?(\s+(is|to))?[\s:'"\x60]+(true|-?[1-9])`)

func readField(name string, spec, init, status kube.Fields) *field {
	f := &field{name: name, inSpec: spec != nil, inInit: init != nil, inStatus: status != nil}
	f.hasDefault = documentedDefault.MatchString(kube.String(spec, "description"))
	if f.injected = name == "index" && spec["default"] != nil; f.injected {
		f.inStatus = false
	}
	schema := spec
	if schema == nil {
		schema = status
	}
	below := func(name string, path ...string) *field {
		return readField(name, kube.Map(spec, path...), kube.Map(init, path...), kube.Map(status, path...))
	}
	switch kind := kube.String(schema, "type"); {
	case kind == "string":
		f.shape = String
	case kind == "number", kind == "integer":
		f.shape = Number
	case kind == "boolean":
		f.shape = Bool
	case kind == "array":
		f.shape, f.element = List, below("", "items")
		f.isSet = kube.String(schema, "x-kubernetes-list-type") == "set"
	case kind == "object" && schema["additionalProperties"] != nil:
		f.shape, f.element = Map, below("", "additionalProperties")
	case kind == "object" && !kube.Bool(schema, "x-kubernetes-preserve-unknown-fields"):
		f.shape, f.fields = Object, map[string]*field{}
		for _, name := range keysOf(kube.Map(spec, "properties"), kube.Map(status, "properties")) {
			child := below(name, "properties", name)
			child.required = slices.Contains(kube.Strings(spec, "required"), name)
			child.hidden = strings.HasSuffix(name, "Wo") // A write-only argument is nearly always a password.
			f.fields[name] = child
		}
	default:
		f.shape = JSON
	}
	return f
}

// child finds the field of a block that has a Terraform name. Where words end is not always the same in both.
func (f *field) child(terraformName string) *field {
	if found := f.fields[camelCase(terraformName)]; found != nil {
		return found
	}
	want := strings.ReplaceAll(terraformName, "_", "")
	var found *field
	for name, candidate := range f.fields {
		if strings.EqualFold(name, want) && (found == nil || name < found.name) {
			found = candidate
		}
	}
	return found
}

// secretFor finds the reference that stands for a sensitive argument of a block.
func (f *field) secretFor(terraformName string) *field {
	if ref := f.child(terraformName + "_secret_ref"); ref != nil && ref.isSecretRef() {
		return ref
	}
	return nil
}

// isSecretRef goes by shape as well as name, because the reference for an argument "x_secret" is "xSecretRef" too.
func (f *field) isSecretRef() bool {
	selector := f.item()
	if !f.inSpec || !strings.HasSuffix(f.name, secretSuffix) || selector.fields["name"] == nil {
		return false
	}
	for name := range selector.fields {
		if name != "name" && name != "namespace" && name != "key" {
			return false
		}
	}
	return true
}

// item is the element of a list, and any other field itself.
func (f *field) item() *field {
	if f.shape == List {
		return f.element
	}
	return f
}

// isBlock reports whether the field holds one block or a list of them.
func (f *field) isBlock() bool { return f.item().shape == Object }

// isArgument leaves out outputs, and what only steers Crossplane: references, selectors and Secrets.
func (f *field) isArgument() bool { return f.inSpec && f.inStatus }

// isChoice reports whether a block has no argument but other blocks, so that it says something just by being there.
// A firewall rule's allow {} is one.
func (f *field) isChoice() bool {
	return f.shape == Object && !slices.ContainsFunc(slices.Collect(maps.Values(f.fields)), func(child *field) bool {
		return child.inSpec && !child.isBlock() || child.isSecretRef()
	})
}

// has reports whether something holds for the field or for one below it.
func (f *field) has(holds func(*field) bool) bool {
	return holds(f) || f.element != nil && f.element.has(holds) ||
		slices.ContainsFunc(slices.Collect(maps.Values(f.fields)), func(child *field) bool { return child.has(holds) })
}

// below is the schema of one entry of a map or one field of a block, or nil.
func (f *field) below(key string) *field {
	if f.shape == Map {
		return f.element
	}
	return f.fields[key]
}

func fieldNames(f *field) []string { return slices.Sorted(maps.Keys(f.fields)) }
