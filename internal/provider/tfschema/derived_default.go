package tfschema

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// DerivedString defaults to a function of the top-level argument named source.
func DerivedString(description, source string, derive func(string) string, checks ...StringCheck) schema.StringAttribute {
	attribute := OptionalString(description, checks...)
	attribute.Computed = true
	attribute.PlanModifiers = []planmodifier.String{derivedDefault{source, derive}}
	return attribute
}

type derivedDefault struct {
	source string
	derive func(string) string
}

func (d derivedDefault) Description(context.Context) string { return "Defaults from " + d.source + "." }

func (d derivedDefault) MarkdownDescription(ctx context.Context) string { return d.Description(ctx) }

func (d derivedDefault) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if !req.ConfigValue.IsNull() {
		return
	}
	// Terraform writes "" as null in a generated configuration, which must still plan nothing.
	if req.StateValue.Equal(types.StringValue("")) {
		resp.PlanValue = req.StateValue
		return
	}
	resp.Diagnostics.Append(req.Plan.GetAttribute(ctx, path.Root(d.source), &resp.PlanValue)...)
	if !resp.PlanValue.IsUnknown() {
		resp.PlanValue = types.StringValue(d.derive(resp.PlanValue.ValueString()))
	}
}
