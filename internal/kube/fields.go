package kube

import (
	"encoding/base64"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The readers below return the zero value for a field that is absent or has another type, because
// a status is written by someone else's controller and may hold anything.

// Value reads a field of any type.
func Value(fields Fields, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	return value
}

// String reads a string.
func String(fields Fields, path ...string) string {
	value, _ := Value(fields, path...).(string)
	return value
}

// Bool reads a boolean.
func Bool(fields Fields, path ...string) bool {
	value, _ := Value(fields, path...).(bool)
	return value
}

// Int reads an integer.
func Int(fields Fields, path ...string) int64 {
	value, _ := Value(fields, path...).(int64)
	return value
}

// Map reads a nested object without copying it.
func Map(fields Fields, path ...string) Fields {
	value, _ := Value(fields, path...).(Fields)
	return value
}

// StringMap reads a map of strings.
func StringMap(fields Fields, path ...string) map[string]string {
	value, _, _ := unstructured.NestedStringMap(fields, path...)
	return value
}

// Maps reads the objects in a list.
func Maps(fields Fields, path ...string) []Fields { return items[Fields](fields, path) }

// Strings reads the strings in a list.
func Strings(fields Fields, path ...string) []string { return items[string](fields, path) }

func items[T any](fields Fields, path []string) []T {
	list, _ := Value(fields, path...).([]any)
	var found []T
	for _, item := range list {
		if typed, ok := item.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// Set writes a field, making the objects on its path.
func Set(fields Fields, value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		next, ok := fields[key].(Fields)
		if !ok {
			next = Fields{}
			fields[key] = next
		}
		fields = next
	}
	fields[path[len(path)-1]] = value
}

// SetNonZero writes a scalar field unless its value is the zero value.
func SetNonZero[T string | bool | int64](fields Fields, value T, path ...string) {
	var zero T
	if value != zero {
		Set(fields, value, path...)
	}
}

// SetList writes a list unless it is empty.
func SetList[T string | Fields](fields Fields, values []T, path ...string) {
	if len(values) == 0 {
		return
	}
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	Set(fields, list, path...)
}

// SetStringMap adds entries to a map of strings, which it makes only if there are any.
func SetStringMap(fields Fields, entries map[string]string, path ...string) {
	if len(entries) == 0 {
		return
	}
	merged := Fields{}
	maps.Copy(merged, Map(fields, path...))
	for key, value := range entries {
		merged[key] = value
	}
	Set(fields, merged, path...)
}

// SetMetadata adds labels and annotations.
func SetMetadata(obj *Object, labels, annotations map[string]string) {
	SetStringMap(obj.Object, labels, "metadata", "labels")
	SetStringMap(obj.Object, annotations, "metadata", "annotations")
}

// Annotate sets one annotation.
func Annotate(obj *Object, key, value string) {
	Set(obj.Object, value, "metadata", "annotations", key)
}

// Annotation reads one annotation.
func Annotation(obj *Object, key string) string {
	return String(obj.Object, "metadata", "annotations", key)
}

// Condition reads the entry of status.conditions that has a type, whichever generation it is about.
func Condition(obj *Object, conditionType string) Fields {
	for _, condition := range Maps(obj.Object, "status", "conditions") {
		if condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// SecretValue decodes one key of a Secret.
func SecretValue(secret *Object, key string) string {
	value, _ := base64.StdEncoding.DecodeString(String(secret.Object, "data", key))
	return string(value)
}

// SetSecretValue encodes one key of a Secret unless it is empty. It writes data and not stringData,
// whose keys server-side apply cannot track.
func SetSecretValue(secret *Object, key, value string) {
	SetNonZero(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
}

// MergePatch returns fields with a JSON merge patch applied. It changes neither argument.
func MergePatch(fields, patch Fields) Fields {
	merged := Fields{}
	maps.Copy(merged, fields)
	for key, value := range patch {
		switch nested, isMap := value.(Fields); {
		case isMap:
			merged[key] = MergePatch(Map(fields, key), nested)
		case value == nil:
			delete(merged, key)
		default:
			merged[key] = value
		}
	}
	return merged
}

// IsHollow reports whether a value is null, zero or empty, or is a map of nothing but such values.
func IsHollow(value any) bool {
	switch typed := value.(type) {
	case Fields:
		for _, field := range typed {
			if !IsHollow(field) {
				return false
			}
		}
		return true
	case []any:
		return len(typed) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// KeepNulls returns a patch whose nulls MergePatch stores, where it would otherwise take them for removals.
// A null means something in Helm's values.
func KeepNulls(patch Fields) Fields {
	kept := maps.Clone(patch)
	for key, value := range patch {
		if nested, isMap := value.(Fields); isMap {
			kept[key] = KeepNulls(nested)
		} else if value == nil {
			kept[key] = []any(nil) // This is not nil to Go, and is null in JSON.
		}
	}
	return kept
}
