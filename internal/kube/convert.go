package kube

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Encode converts a struct to fields by its json tags. It panics on a type that JSON cannot hold, which is a programming error.
func Encode[T any](value T) Fields {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&value)
	if err != nil {
		panic(fmt.Errorf("encoding %T: %w", value, err))
	}
	return fields
}

// EncodesEmpty reports whether Encode gives no fields. It suits an IsZero method, which the omitzero tag calls.
func EncodesEmpty[T any](value T) bool { return len(Encode(value)) == 0 }

// Decode is the inverse of Encode, for structs of strings, booleans, int64s, pointers, slices, maps and such structs.
// Like String and Map, it reads a field of another type as absent, so that one bad field does not hide the others.
// An empty list is absent too, and so is an empty object for a struct that is tagged omitzero.
func Decode[T any](fields Fields) T {
	var value T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fittingFields(fields, reflect.TypeFor[T]()), &value); err != nil {
		// Only values that fit were passed on, so the fault is in T and not in the data.
		panic(fmt.Errorf("decoding %T: %w", value, err))
	}
	return value
}

// fittingFields returns the fields that a struct of type t can hold. The converter would stop at the first that it cannot.
func fittingFields(fields Fields, t reflect.Type) Fields {
	kept := Fields{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		object, isObject := fields[name].(Fields)
		emptyBlock := isObject && len(object) == 0 && options == "omitzero" && field.Type.Kind() != reflect.Map
		if name == "-" || emptyBlock {
			continue
		}
		if value := fitting(fields[name], field.Type); value != nil {
			kept[name] = value
		}
	}
	return kept
}

// fitting returns as much of value as type t can hold, or nil.
func fitting(value any, t reflect.Type) any {
	object, isObject := value.(Fields)
	switch kind := t.Kind(); {
	case value == nil, kind == reflect.Interface:
		return value
	case kind == reflect.Pointer:
		return fitting(value, t.Elem())
	case kind == reflect.Slice:
		return fittingItems(value, t.Elem())
	case kind == reflect.Struct && isObject:
		return fittingFields(object, t)
	case kind == reflect.Map && isObject:
		for _, entry := range object {
			if t.Elem().Kind() != reflect.Interface && fitting(entry, t.Elem()) == nil {
				return nil
			}
		}
		return object
	case kind == reflect.TypeOf(value).Kind():
		return value
	}
	return nil
}

func fittingItems(value any, itemType reflect.Type) any {
	list, _ := value.([]any)
	var kept []any
	for _, item := range list {
		if fit := fitting(item, itemType); fit != nil {
			kept = append(kept, fit)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}
