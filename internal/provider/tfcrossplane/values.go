package tfcrossplane

import (
	"context"
	"encoding/json"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// plain converts a Terraform value to JSON's types. What is null or unknown is nil.
func plain(value attr.Value) any {
	if value == nil || value.IsNull() || value.IsUnknown() {
		return nil
	}
	switch typed := value.(type) {
	case types.Dynamic:
		return plain(typed.UnderlyingValue())
	case types.String:
		return typed.ValueString()
	case types.Bool:
		return typed.ValueBool()
	case types.Number:
		if whole, accuracy := typed.ValueBigFloat().Int64(); accuracy == big.Exact {
			return whole
		}
		fraction, _ := typed.ValueBigFloat().Float64()
		return fraction
	case types.Object:
		return plainFields(typed.Attributes())
	case types.Map:
		return plainFields(typed.Elements())
	case interface{ Elements() []attr.Value }:
		return append([]any{}, kube.MapSlice(typed.Elements(), plain)...)
	}
	return nil
}

func plainFields(values map[string]attr.Value) kube.Fields {
	fields := kube.Fields{}
	for name, value := range values {
		fields[name] = plain(value)
	}
	return fields
}

func terraformType(t upjet.Type) attr.Type {
	switch t.Shape {
	case upjet.Number:
		return types.NumberType
	case upjet.Bool:
		return types.BoolType
	case upjet.List:
		return types.ListType{ElemType: terraformType(*t.Element)}
	case upjet.Map:
		return types.MapType{ElemType: terraformType(*t.Element)}
	case upjet.Object:
		attributes := map[string]attr.Type{}
		for name, attribute := range t.Attributes {
			attributes[name] = terraformType(attribute)
		}
		return types.ObjectType{AttrTypes: attributes}
	default:
		return types.StringType
	}
}

// terraformValue always returns a value of type t. What does not fit is null, as a status may hold anything.
func terraformValue(t attr.Type, value any) attr.Value {
	items, isList := value.([]any)
	fields, isMap := value.(kube.Fields)
	switch t := t.(type) {
	case types.ListType:
		if !isList {
			return types.ListNull(t.ElemType)
		}
		return types.ListValueMust(t.ElemType, kube.MapSlice(items, func(item any) attr.Value { return terraformValue(t.ElemType, item) }))
	case types.MapType:
		if !isMap {
			return types.MapNull(t.ElemType)
		}
		elements := map[string]attr.Value{}
		for key, element := range fields {
			elements[key] = terraformValue(t.ElemType, element)
		}
		return types.MapValueMust(t.ElemType, elements)
	case types.ObjectType:
		if !isMap {
			return types.ObjectNull(t.AttrTypes)
		}
		attributes := map[string]attr.Value{}
		for name, attribute := range t.AttrTypes {
			attributes[name] = terraformValue(attribute, fields[name])
		}
		return types.ObjectValueMust(t.AttrTypes, attributes)
	}
	return scalar(t, value)
}

func scalar(t attr.Type, value any) attr.Value {
	switch t {
	case types.BoolType:
		if flag, ok := value.(bool); ok {
			return types.BoolValue(flag)
		}
		return types.BoolNull()
	case types.NumberType:
		// Terraform reads a number in state as a decimal of 512 bits, and a float64 such as 0.1 would then differ from itself.
		text, _ := json.Marshal(value) //nolint:errchkjson // It was read from JSON.
		if number, _, err := big.ParseFloat(string(text), 10, 512, big.ToNearestEven); err == nil {
			return types.NumberValue(number)
		}
		return types.NumberNull()
	}
	if text, ok := value.(string); ok {
		return types.StringValue(text)
	}
	return types.StringNull()
}

// withUnknown returns an object with some of its attributes "known after apply". Any other value stays as it is.
func withUnknown(ctx context.Context, value types.Dynamic, isUnknown func(name string) bool) types.Dynamic {
	object, ok := value.UnderlyingValue().(types.Object)
	if !ok || object.IsNull() {
		return value
	}
	attributes, attributeTypes := object.Attributes(), object.AttributeTypes(ctx)
	for name, t := range attributeTypes {
		if isUnknown(name) {
			// Each of the framework's types has an unknown value.
			attributes[name], _ = t.ValueFromTerraform(ctx, tftypes.NewValue(t.TerraformType(ctx), tftypes.UnknownValue))
		}
	}
	return types.DynamicValue(types.ObjectValueMust(attributeTypes, attributes))
}
