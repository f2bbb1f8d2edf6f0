package tfschema

import (
	"context"
	"reflect"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Decode fills a model, reading what is unknown as unset. That lets models use plain maps, slices
// and pointers. A caller that can meet unknown arguments asks KnownAt or KnownExcept as well.
func Decode[M any](ctx context.Context, from tfsdk.State, model *M) diag.Diagnostics {
	if !from.Raw.IsFullyKnown() {
		// The callback returns no error, and each value that it returns has the type it was given.
		from.Raw, _ = tftypes.Transform(from.Raw, unknownAsUnset)
	}
	var decoded M
	if !decodeFields(ctx, from, reflect.ValueOf(&decoded).Elem()) {
		return from.Get(ctx, model) // Its error names the attribute.
	}
	*model = decoded
	return nil
}

func unknownAsUnset(at *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
	if value.IsKnown() {
		return value, nil
	}
	if _, isAttribute := at.LastStep().(tftypes.AttributeName); !isAttribute && value.Type().Is(tftypes.String) {
		return tftypes.NewValue(tftypes.String, ""), nil
	}
	return tftypes.NewValue(value.Type(), nil), nil
}

// decodeFields does what State.Get does for a model's top level, and reports whether that has worked. The framework
// compiles a regular expression for each field on each call, which is most of the cost of decoding a model.
func decodeFields(ctx context.Context, from tfsdk.State, model reflect.Value) bool {
	object, isObject := from.Schema.Type().(attr.TypeWithAttributeTypes)
	values, fields := AttributesOf(from.Raw), fieldsOf(model.Type())
	if !isObject || len(values) != len(fields) {
		return false
	}
	for name, attributeType := range object.AttributeTypes() {
		if index, found := fields[name]; !found || !decodeField(ctx, attributeType, values[name], model.FieldByIndex(index)) {
			return false
		}
	}
	return true
}

func decodeField(ctx context.Context, attributeType attr.Type, raw tftypes.Value, field reflect.Value) bool {
	if kind := field.Kind(); raw.IsNull() && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) {
		return true
	}
	value, err := attributeType.ValueFromTerraform(ctx, raw)
	if err != nil {
		return false
	}
	if reflect.TypeOf(value) == field.Type() {
		field.Set(reflect.ValueOf(value))
		return true
	}
	return !tfsdk.ValueAs(ctx, value, field.Addr().Interface()).HasError()
}

// modelFields holds the results of fieldsOf.
var modelFields sync.Map

// fieldsOf maps each attribute's name to the index of its field.
func fieldsOf(model reflect.Type) map[string][]int {
	known, _ := modelFields.Load(model)
	fields, found := known.(map[string][]int)
	if found {
		return fields
	}
	fields = map[string][]int{}
	for _, field := range reflect.VisibleFields(model) {
		if name := field.Tag.Get("tfsdk"); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	modelFields.Store(model, fields)
	return fields
}
