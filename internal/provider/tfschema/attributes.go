package tfschema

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
	Attributes = map[string]schema.Attribute
	Blocks     = map[string]schema.Block
	// StringCheck returns an error that says what to write instead.
	StringCheck = func(string) error
)

// RequiredNote starts the description of an argument that its block requires. The framework cannot
// mark it Required, as it would then demand it even where the block is absent.
const RequiredNote = "**Required in this block.** "

// UnsetByDefault completes the description of an optional argument that names no default.
func UnsetByDefault(description string) string {
	if strings.Contains(strings.ToLower(description), "default") || strings.Contains(description, "Required") {
		return description
	}
	return description + " Unset by default."
}

func OptionalString(description string, checks ...StringCheck) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: UnsetByDefault(description), Validators: MapSlice(checks, Satisfies)}
}

func RequiredString(description string, checks ...StringCheck) schema.StringAttribute {
	return schema.StringAttribute{
		Required: true, MarkdownDescription: description,
		Validators: append(MapSlice(checks, Satisfies), stringvalidator.LengthAtLeast(1)),
	}
}

func DefaultedString(description, value string, checks ...StringCheck) schema.StringAttribute {
	attribute := RequiredString(fmt.Sprintf("%s Defaults to `%s`.", description, value), checks...)
	attribute.Required, attribute.Optional, attribute.Computed = false, true, true
	attribute.Default = stringdefault.StaticString(value)
	return attribute
}

func OptionalEnum(description string, values ...string) schema.StringAttribute {
	attribute := OptionalString(withValues(description, values))
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

func DefaultedEnum(description, value string, values ...string) schema.StringAttribute {
	attribute := DefaultedString(withValues(description, values), value)
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

func withValues(description string, values []string) string {
	return description + " One of `" + strings.Join(values, "`, `") + "`."
}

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

func ForcesReplacement(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.MarkdownDescription += " Changing it forces replacement."
	attribute.PlanModifiers = append(attribute.PlanModifiers, stringplanmodifier.RequiresReplace())
	return attribute
}

func ComputedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// StableComputedString is unknown on create and replace, so that dependents follow, and kept on update.
func StableComputedString(description string) schema.StringAttribute {
	attribute := ComputedString(description)
	attribute.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	return attribute
}

func DefaultedBool(description string, value bool) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(value),
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%t`.", description, value),
	}
}

func StringList(description string, checks ...StringCheck) schema.ListAttribute {
	return schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: UnsetByDefault(description),
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(MapSlice(checks, Satisfies)...)},
	}
}

func StringMap(description string, validators ...validator.Map) schema.MapAttribute {
	return schema.MapAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: UnsetByDefault(description),
		Validators: append(validators, mapvalidator.NoNullValues()),
	}
}

func LabelsAttribute(description string) schema.MapAttribute {
	return StringMap(description+" Labels that others add are kept.",
		mapvalidator.KeysAre(Satisfies(isMetadataKey)), mapvalidator.ValueStringsAre(Satisfies(isLabelValue)))
}

func AnnotationsAttribute(description string) schema.MapAttribute {
	return StringMap(description+" Annotations that others add are kept.", mapvalidator.KeysAre(Satisfies(isMetadataKey)))
}

const ClusterNames = "`\"kubernetes\"`, `\"spaces\"`, `\"argocd\"`, `\"fleet\"`, the name of a `cluster` block, or a control plane's `id`."

func FailureGraceAttribute() schema.StringAttribute {
	return OptionalString("How long an error that may heal is tolerated before it ends a wait. "+
		"Defaults to `30s` for errors that nearly always need a person, such as a refused credential or a bad Git path, and to `5m` for the rest.", IsDuration)
}

// SingleBlock is a block that may be given once. Its attributes that are Required are so only when it is.
func SingleBlock(description string, members Attributes, validators ...validator.Object) schema.SingleNestedBlock {
	var required []string
	for name, member := range members {
		if attribute, ok := member.(schema.StringAttribute); ok && attribute.Required {
			attribute.Required, attribute.Optional = false, true
			attribute.MarkdownDescription = RequiredNote + attribute.MarkdownDescription
			members[name], required = attribute, append(required, name)
		}
	}
	return schema.SingleNestedBlock{MarkdownDescription: description, Attributes: members, Validators: append(validators, Requires(required...))}
}

func Merged[M ~map[string]V, V any](parts ...M) M {
	all := M{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// ListBlock is a block that may be repeated. At least minimum must be given.
func ListBlock(description string, minimum int, members Attributes, nested Blocks, validators ...validator.Object) schema.ListNestedBlock {
	list := schema.ListNestedBlock{
		MarkdownDescription: description,
		NestedObject:        schema.NestedBlockObject{Attributes: members, Blocks: nested, Validators: validators},
	}
	if minimum > 0 {
		list.Validators = []validator.List{listvalidator.IsRequired(), listvalidator.SizeAtLeast(minimum)}
	}
	return list
}

func Sensitive(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.Sensitive = true
	return attribute
}

func WriteOnly(description string, checks ...StringCheck) schema.StringAttribute {
	attribute := Sensitive(OptionalString(description, checks...))
	attribute.WriteOnly = true
	return attribute
}

func OptionalInt(description string, minimum int64) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: UnsetByDefault(description), Validators: []validator.Int64{int64validator.AtLeast(minimum)}}
}

func DefaultedInt(description string, value, minimum int64) schema.Int64Attribute {
	attribute := OptionalInt(fmt.Sprintf("%s Defaults to `%d`.", description, value), minimum)
	attribute.Computed, attribute.Default = true, int64default.StaticInt64(value)
	return attribute
}

func ComputedList(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}
