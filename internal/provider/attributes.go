package provider

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type (
	attributes = map[string]schema.Attribute
	blocks     = map[string]schema.Block
	// stringCheck returns an error that says what to write instead.
	stringCheck = func(string) error
)

// requiredNote starts the description of an argument that its block requires. The framework cannot
// mark it Required, as it would then demand it even where the block is absent.
const requiredNote = "**Required in this block.** "

// unsetByDefault completes the description of an optional argument that names no default.
func unsetByDefault(description string) string {
	if strings.Contains(strings.ToLower(description), "default") || strings.Contains(description, "Required") {
		return description
	}
	return description + " Unset by default."
}

func optionalString(description string, checks ...stringCheck) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: unsetByDefault(description), Validators: mapSlice(checks, satisfies)}
}

func requiredString(description string, checks ...stringCheck) schema.StringAttribute {
	return schema.StringAttribute{
		Required: true, MarkdownDescription: description,
		Validators: append(mapSlice(checks, satisfies), stringvalidator.LengthAtLeast(1)),
	}
}

func defaultedString(description, value string, checks ...stringCheck) schema.StringAttribute {
	attribute := requiredString(fmt.Sprintf("%s Defaults to `%s`.", description, value), checks...)
	attribute.Required, attribute.Optional, attribute.Computed = false, true, true
	attribute.Default = stringdefault.StaticString(value)
	return attribute
}

func optionalEnum(description string, values ...string) schema.StringAttribute {
	attribute := optionalString(withValues(description, values))
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

func defaultedEnum(description, value string, values ...string) schema.StringAttribute {
	attribute := defaultedString(withValues(description, values), value)
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

func withValues(description string, values []string) string {
	return description + " One of `" + strings.Join(values, "`, `") + "`."
}

// derivedString defaults to a function of the top-level argument named source.
func derivedString(description, source string, derive func(string) string, checks ...stringCheck) schema.StringAttribute {
	attribute := optionalString(description, checks...)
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

func forcesReplacement(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.MarkdownDescription += " Changing it forces replacement."
	attribute.PlanModifiers = append(attribute.PlanModifiers, stringplanmodifier.RequiresReplace())
	return attribute
}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// stableComputedString is unknown on create and replace, so that dependents follow, and kept on update.
func stableComputedString(description string) schema.StringAttribute {
	attribute := computedString(description)
	attribute.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	return attribute
}

func defaultedBool(description string, value bool) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(value),
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%t`.", description, value),
	}
}

func stringList(description string, checks ...stringCheck) schema.ListAttribute {
	return schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: unsetByDefault(description),
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(mapSlice(checks, satisfies)...)},
	}
}

func stringMap(description string, validators ...validator.Map) schema.MapAttribute {
	return schema.MapAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: unsetByDefault(description),
		Validators: append(validators, mapvalidator.NoNullValues()),
	}
}

func labelsAttribute(description string) schema.MapAttribute {
	return stringMap(description+" Labels that others add are kept.",
		mapvalidator.KeysAre(satisfies(isMetadataKey)), mapvalidator.ValueStringsAre(satisfies(isLabelValue)))
}

func annotationsAttribute(description string) schema.MapAttribute {
	return stringMap(description+" Annotations that others add are kept.", mapvalidator.KeysAre(satisfies(isMetadataKey)))
}

const clusterNames = "`\"kubernetes\"`, `\"spaces\"`, `\"argocd\"`, `\"fleet\"`, the name of a `cluster` block, or a control plane's `id`."

func failureGraceAttribute() schema.StringAttribute {
	return optionalString("How long an error that may heal is tolerated before it ends a wait. "+
		"Defaults to `30s` for errors that nearly always need a person, such as a refused credential or a bad Git path, and to `5m` for the rest.", isDuration)
}

// singleBlock is a block that may be given once. Its attributes that are Required are so only when it is.
func singleBlock(description string, members attributes, validators ...validator.Object) schema.SingleNestedBlock {
	var required []string
	for name, member := range members {
		if attribute, ok := member.(schema.StringAttribute); ok && attribute.Required {
			attribute.Required, attribute.Optional = false, true
			attribute.MarkdownDescription = requiredNote + attribute.MarkdownDescription
			members[name], required = attribute, append(required, name)
		}
	}
	return schema.SingleNestedBlock{MarkdownDescription: description, Attributes: members, Validators: append(validators, requires(required...))}
}

func merged[M ~map[string]V, V any](parts ...M) M {
	all := M{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// listBlock is a block that may be repeated. At least minimum must be given.
func listBlock(description string, minimum int, members attributes, nested blocks, validators ...validator.Object) schema.ListNestedBlock {
	list := schema.ListNestedBlock{
		MarkdownDescription: description,
		NestedObject:        schema.NestedBlockObject{Attributes: members, Blocks: nested, Validators: validators},
	}
	if minimum > 0 {
		list.Validators = []validator.List{listvalidator.IsRequired(), listvalidator.SizeAtLeast(minimum)}
	}
	return list
}

func sensitive(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.Sensitive = true
	return attribute
}

func writeOnly(description string, checks ...stringCheck) schema.StringAttribute {
	attribute := sensitive(optionalString(description, checks...))
	attribute.WriteOnly = true
	return attribute
}

func optionalInt(description string, minimum int64) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: unsetByDefault(description), Validators: []validator.Int64{int64validator.AtLeast(minimum)}}
}

func defaultedInt(description string, value, minimum int64) schema.Int64Attribute {
	attribute := optionalInt(fmt.Sprintf("%s Defaults to `%d`.", description, value), minimum)
	attribute.Computed, attribute.Default = true, int64default.StaticInt64(value)
	return attribute
}

func computedList(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}
