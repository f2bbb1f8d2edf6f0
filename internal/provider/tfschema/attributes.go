package tfschema

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

type (
	// Attributes are those of a resource or a block, by name.
	Attributes = map[string]schema.Attribute
	// Blocks are the nested blocks of a resource or a block, by name.
	Blocks = map[string]schema.Block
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

// OptionalString is null unless it is given.
func OptionalString(description string, checks ...StringCheck) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: UnsetByDefault(description), Validators: kube.MapSlice(checks, Satisfies)}
}

// RequiredString must be given, and must not be empty.
func RequiredString(description string, checks ...StringCheck) schema.StringAttribute {
	return schema.StringAttribute{
		Required: true, MarkdownDescription: description,
		Validators: append(kube.MapSlice(checks, Satisfies), stringvalidator.LengthAtLeast(1)),
	}
}

// DefaultedString is value unless it is given.
func DefaultedString(description, value string, checks ...StringCheck) schema.StringAttribute {
	attribute := RequiredString(fmt.Sprintf("%s Defaults to `%s`.", description, value), checks...)
	attribute.Required, attribute.Optional, attribute.Computed = false, true, true
	attribute.Default = stringdefault.StaticString(value)
	return attribute
}

// OptionalEnum is null or one of values.
func OptionalEnum(description string, values ...string) schema.StringAttribute {
	attribute := OptionalString(withValues(description, values))
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

// RequiredEnum must be one of values.
func RequiredEnum(description string, values ...string) schema.StringAttribute {
	attribute := RequiredString(withValues(description, values))
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

// DefaultedEnum is one of values, and value unless it is given.
func DefaultedEnum(description, value string, values ...string) schema.StringAttribute {
	attribute := DefaultedString(withValues(description, values), value)
	attribute.Validators = []validator.String{stringvalidator.OneOf(values...)}
	return attribute
}

func withValues(description string, values []string) string {
	return description + " One of `" + strings.Join(values, "`, `") + "`."
}

// ForcesReplacement makes a change of the argument replace the resource, and says so in its description.
func ForcesReplacement(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.MarkdownDescription += " Changing it forces replacement."
	attribute.PlanModifiers = append(attribute.PlanModifiers, replacesOnChange{stringplanmodifier.RequiresReplace()})
	return attribute
}

// replacesOnChange has a type of its own so that IsForcingReplacement can find it.
type replacesOnChange struct{ planmodifier.String }

// IsForcingReplacement reports whether an attribute came from ForcesReplacement. The framework does not
// tell a resource's ModifyPlan what its attributes have decided.
func IsForcingReplacement(attribute schema.Attribute) bool {
	text, _ := attribute.(schema.StringAttribute)
	return slices.ContainsFunc(text.PlanModifiers, func(modifier planmodifier.String) bool {
		_, replaces := modifier.(replacesOnChange)
		return replaces
	})
}

// ComputedString is an output that any update may change.
func ComputedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// StableComputedString is unknown on create and replace, so that dependents follow, and kept on update.
func StableComputedString(description string) schema.StringAttribute {
	attribute := ComputedString(description)
	attribute.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	return attribute
}

// DefaultedBool is value unless it is given.
func DefaultedBool(description string, value bool) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(value),
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%t`.", description, value),
	}
}

// OptionalBool is off unless it is set. It has no default, so that state from before it existed plans no change.
func OptionalBool(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: description + " Off by default."}
}

// StringList is an optional list with no null items.
func StringList(description string, checks ...StringCheck) schema.ListAttribute {
	return schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: UnsetByDefault(description),
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(kube.MapSlice(checks, Satisfies)...)},
	}
}

// StringMap is an optional map with no null values.
func StringMap(description string, validators ...validator.Map) schema.MapAttribute {
	return schema.MapAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: UnsetByDefault(description),
		Validators: append(validators, mapvalidator.NoNullValues()),
	}
}

// LabelsAttribute accepts what Kubernetes accepts as labels, apart from the provider's own keys.
func LabelsAttribute(description string) schema.MapAttribute {
	return StringMap(description+" Labels that others add are kept.",
		mapvalidator.KeysAre(Satisfies(isMetadataKey)), mapvalidator.ValueStringsAre(Satisfies(isLabelValue)))
}

// AnnotationsAttribute accepts what Kubernetes accepts as annotations, apart from the provider's own keys.
func AnnotationsAttribute(description string) schema.MapAttribute {
	return StringMap(description+" Annotations that others add are kept.", mapvalidator.KeysAre(Satisfies(isMetadataKey)))
}

// ClusterNames ends the description of each argument that names a cluster.
const ClusterNames = "`\"kubernetes\"`, `\"spaces\"`, `\"argocd\"`, `\"fleet\"`, the name of a `cluster` block, or a control plane's `id`."

// FailureGraceAttribute is the failure_grace argument of every type that waits.
func FailureGraceAttribute() schema.StringAttribute {
	return OptionalString("How long a wait tolerates an error that may go away by itself, before it fails. "+
		"Defaults to `30s` for errors that nearly always need a person, such as a refused credential or a bad Git path, and to `5m` for the rest.", IsDuration)
}

// Merged returns a new map with the entries of all parts. A later part wins.
func Merged[M ~map[string]V, V any](parts ...M) M {
	all := M{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// Sensitive hides the value in plans.
func Sensitive(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.Sensitive = true
	return attribute
}

// WriteOnly is a secret argument that Terraform never stores.
func WriteOnly(description string, checks ...StringCheck) schema.StringAttribute {
	attribute := Sensitive(OptionalString(description, checks...))
	attribute.WriteOnly = true
	return attribute
}

// OptionalInt is null or at least minimum.
func OptionalInt(description string, minimum int64) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: UnsetByDefault(description),
		Validators: []validator.Int64{int64validator.AtLeast(minimum)}}
}

// DefaultedInt is at least minimum, and value unless it is given.
func DefaultedInt(description string, value, minimum int64) schema.Int64Attribute {
	attribute := OptionalInt(fmt.Sprintf("%s Defaults to `%d`.", description, value), minimum)
	attribute.Computed, attribute.Default = true, int64default.StaticInt64(value)
	return attribute
}

// ComputedList is an output that is a list of strings.
func ComputedList(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

// StickyBool keeps the value in state unless it is given. It starts as null.
func StickyBool(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, MarkdownDescription: description, PlanModifiers: []planmodifier.Bool{keepsState{}}}
}

type keepsState struct{ Undescribed }

func (keepsState) PlanModifyBool(_ context.Context, req planmodifier.BoolRequest, resp *planmodifier.BoolResponse) {
	if req.ConfigValue.IsNull() {
		resp.PlanValue = req.StateValue
	}
}
