package tfschema

import (
	"context"
	"fmt"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// OptionalYAML is text that holds a map or a list. A change of its layout alone is no diff.
func OptionalYAML[T kube.Fields | []any](description string, checks ...func(T) error) schema.StringAttribute {
	attribute := OptionalString(description, func(text string) error {
		value, err := kube.ParseYAML[T](text)
		if err != nil {
			shape := map[reflect.Kind]string{reflect.Map: "map", reflect.Slice: "list"}[reflect.TypeFor[T]().Kind()]
			return fmt.Errorf("this must be one YAML or JSON %s, as from yamlencode(): %w", shape, err)
		}
		for _, check := range checks {
			if err := check(value); err != nil {
				return err
			}
		}
		return nil
	})
	attribute.PlanModifiers = []planmodifier.String{sameYAML[T]{}}
	return attribute
}

// sameYAML keeps the text in state while the new text means the same.
type sameYAML[T kube.Fields | []any] struct{ Undescribed }

func (sameYAML[T]) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if before := FromYAML[T](req.StateValue); before != nil && reflect.DeepEqual(before, FromYAML[T](req.PlanValue)) {
		resp.PlanValue = req.StateValue
	}
}

// FromYAML reads a value that OptionalYAML has passed. Null and unknown are nil.
func FromYAML[T kube.Fields | []any](text types.String) T {
	if text.ValueString() == "" {
		return nil
	}
	value, _ := kube.ParseYAML[T](text.ValueString())
	return value
}

// ToYAML is the inverse of FromYAML.
func ToYAML[T kube.Fields | []any](value T) types.String {
	if value == nil {
		return types.StringNull()
	}
	text, _ := yaml.Marshal(value) // What was read from JSON can be written.
	return types.StringValue(string(text))
}
