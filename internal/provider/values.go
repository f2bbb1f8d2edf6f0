package provider

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// decode fills a model, reading what is unknown as unset. That lets models use plain maps, slices
// and pointers. A caller that can meet unknown arguments asks knownAt or knownExcept as well.
func decode[M any](ctx context.Context, from tfsdk.State, model *M) diag.Diagnostics {
	if from.Raw.IsFullyKnown() {
		return from.Get(ctx, model)
	}
	// The callback returns no error, and each value that it returns has the type it was given.
	from.Raw, _ = tftypes.Transform(from.Raw, func(at *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		if value.IsKnown() {
			return value, nil
		}
		if _, isAttribute := at.LastStep().(tftypes.AttributeName); !isAttribute && value.Type().Is(tftypes.String) {
			return tftypes.NewValue(tftypes.String, ""), nil
		}
		return tftypes.NewValue(value.Type(), nil), nil
	})
	return from.Get(ctx, model)
}

func valueAt(root tftypes.Value, at *tftypes.AttributePath) (tftypes.Value, bool) {
	found, _, err := tftypes.WalkAttributePath(root, at)
	value, ok := found.(tftypes.Value)
	return value, ok && err == nil
}

func knownAt(root tftypes.Value, at *tftypes.AttributePath) bool {
	value, ok := valueAt(root, at)
	return !ok || value.IsFullyKnown()
}

func attributesOf(object tftypes.Value) map[string]tftypes.Value {
	var attributes map[string]tftypes.Value
	_ = object.As(&attributes) // A null or unknown object has none.
	return attributes
}

// knownExcept reports whether every argument other than those named is known.
func knownExcept(config tftypes.Value, ignored ...string) bool {
	for name, value := range attributesOf(config) {
		if !slices.Contains(ignored, name) && !value.IsFullyKnown() {
			return false
		}
	}
	return true
}

// known reports whether each of the named arguments is known.
func known(config tftypes.Value, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !knownAt(config, tftypes.NewAttributePath().WithAttributeName(name)) })
}

// fillUnknowns returns plan with its unknown values taken from result. Terraform rejects a result
// that departs from what the plan promised, so a later change is left for the next refresh to find.
func fillUnknowns(plan, result tftypes.Value) (tftypes.Value, error) {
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

// withAttributes returns object with some attributes replaced. Names that it lacks are ignored.
func withAttributes(object tftypes.Value, replace func(name string, current tftypes.Value) tftypes.Value, names ...string) tftypes.Value {
	attributes := map[string]tftypes.Value{}
	for name, value := range attributesOf(object) {
		if slices.Contains(names, name) {
			value = replace(name, value)
		}
		attributes[name] = value
	}
	return tftypes.NewValue(object.Type(), attributes)
}

// withString sets one top-level string. The framework's SetAttribute would walk the whole object.
func withString(object tftypes.Value, name string, value types.String) tftypes.Value {
	return withAttributes(object, func(_ string, current tftypes.Value) tftypes.Value {
		if value.IsUnknown() {
			return unknownValue(name, current)
		}
		return tftypes.NewValue(tftypes.String, value.ValueStringPointer())
	}, name)
}

// unknownValue, given to withAttributes, makes the named attributes "known after apply".
func unknownValue(_ string, current tftypes.Value) tftypes.Value {
	return tftypes.NewValue(current.Type(), tftypes.UnknownValue)
}

// stringOrNull is null for the empty string.
func stringOrNull(s string) types.String {
	if s == "" {
		return types.StringNull()
	}
	return types.StringValue(s)
}

// int64OrNull is null for zero.
func int64OrNull(n int64) types.Int64 {
	if n == 0 {
		return types.Int64Null()
	}
	return types.Int64Value(n)
}

// mapPointer converts a block that may be absent.
func mapPointer[A, B any](block *A, convert func(A) B) *B {
	if block == nil {
		return nil
	}
	return new(convert(*block))
}

func mapSlice[A, B any](items []A, convert func(A) B) []B {
	var converted []B
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// parseDuration reads a value that a validator has passed. Null is zero.
func parseDuration(value types.String) time.Duration {
	parsed, _ := time.ParseDuration(value.ValueString())
	return parsed
}

// sentence capitalises a Go error, unless it starts with an argument's name, and ends it.
func sentence(err error) string {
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
