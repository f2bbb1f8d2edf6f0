package tfschema

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestDecodeAgreesWithTheFramework(t *testing.T) {
	type Embedded struct {
		Name types.String `tfsdk:"name"`
	}
	type model struct {
		Embedded
		Labels map[string]string `tfsdk:"labels"`
		Items  []string          `tfsdk:"items"`
		Any    types.Dynamic     `tfsdk:"any"`
		Block  *Embedded         `tfsdk:"block"`
	}
	name := schema.StringAttribute{Optional: true}
	s := schema.Schema{
		Attributes: Attributes{"name": name, "labels": LabelsAttribute(""), "items": StringList(""), "any": schema.DynamicAttribute{Optional: true}},
		Blocks:     Blocks{"block": SingleBlock("", Attributes{"name": name})},
	}
	stateOf := func(text string) tfsdk.State {
		raw, err := tfprotov6.DynamicValue{JSON: []byte(text)}.Unmarshal(s.Type().TerraformType(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		return tfsdk.State{Schema: s, Raw: raw}
	}
	for _, text := range []string{
		`{}`,
		`{"name": "", "labels": {}, "items": [], "block": {}}`,
		`{"name": "a", "labels": {"b": "c"}, "items": ["d"], "any": {"type": "bool", "value": true}, "block": {"name": "e"}}`,
	} {
		var got, want model
		decoded, diags := decodeFields(t.Context(), stateOf(text), reflect.ValueOf(&got).Elem()), stateOf(text).Get(t.Context(), &want)
		if !decoded || diags.HasError() || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v (%t), want %+v (%v)", text, got, decoded, want, diags)
		}
	}
	if got := fmt.Sprint(Decode(t.Context(), stateOf(`{"items": [null]}`), &model{})); !strings.Contains(got, "items[0]") {
		t.Errorf("a null item: %s", got)
	}
	if got := fmt.Sprint(Decode(t.Context(), stateOf(`{}`), &Embedded{})); !strings.Contains(got, "labels") {
		t.Errorf("a model that lacks a field: %s", got)
	}
}
