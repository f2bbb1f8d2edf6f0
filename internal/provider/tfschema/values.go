package tfschema

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func valueAt(root tftypes.Value, at *tftypes.AttributePath) (tftypes.Value, bool) {
	found, _, err := tftypes.WalkAttributePath(root, at)
	value, ok := found.(tftypes.Value)
	return value, ok && err == nil
}

// KnownAt reports whether the value at a path, and all under it, is known. A path that leads nowhere is known.
func KnownAt(root tftypes.Value, at *tftypes.AttributePath) bool {
	value, ok := valueAt(root, at)
	return !ok || value.IsFullyKnown()
}

// AttributesOf returns the attributes of an object, without copying them.
func AttributesOf(object tftypes.Value) map[string]tftypes.Value {
	var attributes map[string]tftypes.Value
	_ = object.As(&attributes) // A null or unknown object has none.
	return attributes
}

// KnownExcept reports whether every argument other than those named is known.
func KnownExcept(config tftypes.Value, ignored ...string) bool {
	for name, value := range AttributesOf(config) {
		if !slices.Contains(ignored, name) && !value.IsFullyKnown() {
			return false
		}
	}
	return true
}

// Known reports whether each of the named arguments is known.
func Known(config tftypes.Value, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !KnownAt(config, tftypes.NewAttributePath().WithAttributeName(name)) })
}

// FillUnknowns returns plan with its unknown values taken from result. Terraform rejects a result
// that departs from what the plan promised, so a later change is left for the next refresh to find.
func FillUnknowns(plan, result tftypes.Value) (tftypes.Value, error) {
	return tftypes.Transform(plan, func(at *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		if value.IsKnown() {
			return value, nil
		}
		if filled, ok := valueAt(result, at); ok {
			return filled, nil
		}
		return tftypes.NewValue(value.Type(), nil), nil
	})
}

// WithAttributes returns object with some attributes replaced. Names that it lacks are ignored.
func WithAttributes(object tftypes.Value, replace func(name string, current tftypes.Value) tftypes.Value, names ...string) tftypes.Value {
	before := AttributesOf(object)
	var attributes map[string]tftypes.Value
	for _, name := range names {
		current, exists := before[name]
		if !exists {
			continue
		}
		if replaced := replace(name, current); !replaced.Equal(current) {
			if attributes == nil {
				attributes = maps.Clone(before)
			}
			attributes[name] = replaced
		}
	}
	if attributes == nil {
		return object // Making a value checks the type of every attribute.
	}
	return tftypes.NewValue(object.Type(), attributes)
}

// WithString sets one top-level string. The framework's SetAttribute would walk the whole object.
func WithString(object tftypes.Value, name string, value types.String) tftypes.Value {
	return WithAttributes(object, func(_ string, current tftypes.Value) tftypes.Value {
		if value.IsUnknown() {
			return UnknownValue(name, current)
		}
		return tftypes.NewValue(tftypes.String, value.ValueStringPointer())
	}, name)
}

// UnknownValue is the replacement with which WithAttributes makes the named attributes "known after apply".
func UnknownValue(_ string, current tftypes.Value) tftypes.Value {
	return tftypes.NewValue(current.Type(), tftypes.UnknownValue)
}

// StringOrNull is null for the empty string.
func StringOrNull(s string) types.String {
	if s == "" {
		return types.StringNull()
	}
	return types.StringValue(s)
}

// Int64OrNull is null for zero.
func Int64OrNull(n int64) types.Int64 {
	if n == 0 {
		return types.Int64Null()
	}
	return types.Int64Value(n)
}

// MapPointer converts a block that may be absent.
func MapPointer[A, B any](block *A, convert func(A) B) *B {
	if block == nil {
		return nil
	}
	return new(convert(*block))
}

// ParseDuration reads a value that a validator has passed. Null is zero.
func ParseDuration(value types.String) time.Duration {
	parsed, _ := time.ParseDuration(value.ValueString())
	return parsed
}

// Sentence capitalises a Go error, unless it starts with an argument's name, and ends it.
func Sentence(err error) string {
	message := err.Error()
	first, _, _ := strings.Cut(message, " ")
	if message != "" && !strings.ContainsAny(first, "_./") && message[0] < 0x80 {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if lastLine := message[strings.LastIndex(message, "\n")+1:]; strings.HasSuffix(message, ".") || strings.HasPrefix(lastLine, " ") {
		return message
	}
	return message + "."
}

// TrueOrNull is the value of an OptionalBool.
func TrueOrNull(value bool) types.Bool {
	if !value {
		return types.BoolNull()
	}
	return types.BoolValue(true)
}
