package upjet

import (
	"cmp"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Shape is the kind of a Type.
type Shape int

// The shapes. JSON is a string that holds a value of which the CRD gives no type.
const (
	String Shape = iota
	Number
	Bool
	List
	Map
	Object
	JSON
)

// Type describes a value of Attributes. Any value may be null.
type Type struct {
	Shape      Shape
	Element    *Type           // Of a List or a Map.
	Attributes map[string]Type // Of an Object.
}

// AttributesType is the type of Attributes, an Object. It does not depend on what is observed.
func (k *Kind) AttributesType(m Mapping) Type {
	t := m.typeOf(k.root, "")
	if name := cmp.Or(m.NamingArgument, m.IDArgument); name != "" {
		t.Attributes[name] = Type{Shape: String}
	}
	return t
}

// Attributes returns atProvider under Terraform's names. Every attribute of the type is present, as nil if it has no value.
// Values are string, bool, int64, float64, []any and map[string]any. The naming argument is back, holding externalName.
func (k *Kind) Attributes(m Mapping, externalName string, atProvider kube.Fields) kube.Fields {
	attributes := asFields(m.attribute(k.root, plainFields(atProvider), ""))
	if m.NamingArgument != "" {
		attributes[m.NamingArgument] = externalName
	}
	if m.IDArgument != "" {
		attributes[m.IDArgument] = attributes["id"]
	}
	return attributes
}

func (f *field) isAttribute() bool { return f.inStatus && !f.hidden }

// isListOfOne reports whether Terraform has a list where the CRD has an object. The path has no indexes.
func (m Mapping) isListOfOne(f *field, path string) bool {
	return f.shape == Object && f.name != "" && !slices.Contains(m.Singles, path)
}

func (m Mapping) typeOf(f *field, path string) Type {
	t := Type{Shape: f.shape}
	if f.element != nil {
		t.Element = new(m.typeOf(f.element, path))
	}
	if f.shape == Object {
		t.Attributes = map[string]Type{}
	}
	for _, name := range fieldNames(f) {
		if child := f.fields[name]; child.isAttribute() {
			t.Attributes[m.spell(name)] = m.typeOf(child, join(path, m.spell(name)))
		}
	}
	if m.isListOfOne(f, path) {
		return Type{Shape: List, Element: &t}
	}
	return t
}

// attribute reads a value of another type as absent, because a status is written by someone else's controller.
func (m Mapping) attribute(f *field, value any, path string) any {
	if !shapeFits(f.shape, value) {
		return nil
	}
	switch f.shape {
	case JSON:
		return toJSON(value)
	case List:
		items := make([]any, len(asList(value)))
		for i, item := range asList(value) {
			items[i] = m.attribute(f.element, item, path)
		}
		return items
	case Map:
		entries := kube.Fields{}
		for key, entry := range asFields(value) {
			entries[key] = m.attribute(f.element, entry, path)
		}
		return entries
	case Object:
		block := kube.Fields{}
		for _, name := range fieldNames(f) {
			if child := f.fields[name]; child.isAttribute() {
				block[m.spell(name)] = m.attribute(child, asFields(value)[name], join(path, m.spell(name)))
			}
		}
		if m.isListOfOne(f, path) {
			return []any{block}
		}
		return block
	default:
		return value
	}
}
