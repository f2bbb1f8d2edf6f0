// Package specs divides a spec between a struct, which holds the fields that have arguments, and an Extra for the rest.
// It also joins the two again, so that no field is lost, not even one that a later release of a controller adds.
package specs

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// limited is a struct or a list whose arguments accept less than the CRD does. Any other value of it is extra.
type limited interface{ FitsArguments() bool }

// Split returns the fields that T holds exactly, and the rest. The leaves of leave go to the rest in any case.
// An empty string, false or empty list that T has a field for is in neither, as a controller cannot tell it from none.
func Split[T any](fields, leave kube.Fields) (T, kube.Fields) {
	held, rest := splitFields(fields, leave, reflect.TypeFor[T]())
	return kube.Decode[T](held), rest
}

func splitFields(fields, leave kube.Fields, t reflect.Type) (held, rest kube.Fields) {
	held, rest = kube.Fields{}, maps.Clone(fields)
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		value, present := fields[name]
		leaveBelow, isBranch := leave[name].(kube.Fields)
		if _, left := leave[name]; !present || name == "-" || (left && !isBranch) {
			continue
		}
		fieldType := field.Type
		if fieldType.Kind() == reflect.Pointer {
			fieldType = fieldType.Elem()
		}
		nested, isMap := value.(kube.Fields)
		switch {
		case isMap && fieldType.Kind() == reflect.Struct:
			heldBelow, restBelow := splitFields(nested, leaveBelow, fieldType)
			if !fits(heldBelow, fieldType) {
				continue
			}
			if len(heldBelow) > 0 || options != "omitzero" {
				held[name] = heldBelow
			}
			if rest[name] = restBelow; len(restBelow) == 0 {
				delete(rest, name)
			}
		case isBranch:
		case isBlank(value, fieldType):
			delete(rest, name)
		case holds(value, fieldType):
			held[name] = value
			delete(rest, name)
		}
	}
	return held, rest
}

// isBlank is false for a zero number and for free-form values, where a controller tells empty from absent.
func isBlank(value any, t reflect.Type) bool {
	object, isMap := value.(kube.Fields)
	if isMap {
		return len(object) == 0 && t != reflect.TypeFor[kube.Fields]()
	}
	return kube.IsHollow(value) && (value == nil || t.Kind() != reflect.Int64)
}

// holds reports whether a field of type t can hold all of value. A list is replaced whole, so it is never divided.
func holds(value any, t reflect.Type) bool {
	switch typed := value.(type) {
	case []any:
		return t.Kind() == reflect.Slice && !slices.ContainsFunc(typed, func(item any) bool { return !holds(item, t.Elem()) }) && fits(typed, t)
	case kube.Fields:
		if t.Kind() == reflect.Struct {
			held, rest := splitFields(typed, nil, t)
			return len(rest) == 0 && fits(held, t)
		}
		return t.Kind() == reflect.Map && (t.Elem().Kind() == reflect.Interface ||
			!slices.ContainsFunc(slices.Collect(maps.Values(typed)), func(entry any) bool { return !holds(entry, t.Elem()) }))
	}
	return value != nil && reflect.TypeOf(value).Kind() == t.Kind()
}

// fits asks a limited type about a value that it can hold.
func fits(value any, t reflect.Type) bool {
	if !t.Implements(reflect.TypeFor[limited]()) {
		return true
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: t, Tag: `json:"value"`}}))
	if runtime.DefaultUnstructuredConverter.FromUnstructured(kube.Fields{"value": value}, holder.Interface()) != nil {
		return false
	}
	decoded, _ := reflect.TypeAssert[limited](holder.Elem().Field(0))
	return decoded.FitsArguments()
}

// Joined adds a copy of extra to fields, and returns fields. Unlike a merge patch it keeps a null, which Helm reads.
func Joined(fields, extra kube.Fields) kube.Fields {
	for key, value := range extra {
		nested, isMap := value.(kube.Fields)
		if own := kube.Map(fields, key); isMap && own != nil {
			Joined(own, nested)
		} else {
			fields[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return fields
}

// CheckExtra fails if extra sets a field that the arguments set too. argument is what the user calls extra.
func CheckExtra(fields, extra kube.Fields, argument string) error {
	if path := sharedField(fields, extra); path != "" {
		return fmt.Errorf("%s sets %s, which an argument sets too: give it in one way only", argument, path)
	}
	for _, key := range []string{"apiVersion", "kind", "metadata", "spec"} {
		if extra[key] != nil {
			return fmt.Errorf("%s starts inside the spec, so it cannot have %s: give the fields of the spec at its top level", argument, key)
		}
	}
	return nil
}

func sharedField(fields, extra kube.Fields) string {
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		own, other := kube.Map(fields, key), kube.Map(extra, key)
		if _, shared := fields[key]; shared && (own == nil || other == nil) {
			return key
		}
		if below := sharedField(own, other); below != "" {
			return key + "." + below
		}
	}
	return ""
}

// Leaving returns the leave argument of Split: the fields of earlier, which stay where the user has put them, and paths.
func Leaving(earlier kube.Fields, paths ...[]string) kube.Fields {
	leave := Joined(kube.Fields{}, earlier)
	for _, path := range paths {
		kube.Set(leave, true, path...)
	}
	return leave
}

// Without returns a copy of fields that lacks the one at path.
func Without(fields kube.Fields, path ...string) kube.Fields {
	copied := Joined(kube.Fields{}, fields)
	unstructured.RemoveNestedField(copied, path...)
	return copied
}
