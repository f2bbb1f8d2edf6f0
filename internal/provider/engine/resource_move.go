package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// MovedState is embedded by the models of types that a moved block can reach from another provider.
type MovedState struct {
	InheritedFrom []string `tfsdk:"inherited_from"`
}

// InheritedFromAttribute is the attribute of MovedState.
func InheritedFromAttribute() schema.Attribute {
	attribute := tfschema.ComputedList("After a `moved` block from another provider's type: the field managers whose field ownership the " +
		"next apply ends. Null otherwise.")
	attribute.PlanModifiers = []planmodifier.List{plannedNull{}}
	return attribute
}

// plannedNull makes a value in state into an update, because a move itself cannot write.
type plannedNull struct{ tfschema.Undescribed }

func (plannedNull) PlanModifyList(_ context.Context, _ planmodifier.ListRequest, resp *planmodifier.ListResponse) {
	resp.PlanValue = types.ListNull(types.StringType)
}

// MoveState serves moved blocks between a type's two names, and from other providers' types.
// OpenTofu sends no provider address, so the type's name has to do.
func (r *managedResource[M]) MoveState(ctx context.Context) []resource.StateMover {
	return []resource.StateMover{
		{SourceSchema: new(r.buildSchema(ctx)), StateMover: r.moveFromOtherName},
		{StateMover: r.moveFromOtherProvider},
	}
}

func (r *managedResource[M]) moveFromOtherName(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	if slices.Contains(r.typeNames(), req.SourceTypeName) && req.SourceState != nil {
		resp.TargetState.Raw = req.SourceState.Raw
		remembered := memory{Server: loadMemory(ctx, req.SourcePrivate, &resp.Diagnostics).Server}
		remembered.save(ctx, resp.TargetPrivate, &resp.Diagnostics)
		r.setIdentity(ctx, resp.TargetState.Raw, resp.TargetIdentity, &resp.Diagnostics)
	}
}

// moveFromOtherProvider takes only the object's identity from the old state, so no credential
// comes along. The Read that follows imports the rest.
func (r *managedResource[M]) moveFromOtherProvider(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	if r.MoveFrom == nil || req.SourceRawState == nil || !otherstate.Knows(req.SourceTypeName) {
		return
	}
	old, err := otherstate.Read(req.SourceTypeName, req.SourceRawState.JSON)
	var values map[string]string
	if err == nil {
		values, err = r.MoveFrom(old)
	}
	if err != nil {
		resp.Diagnostics.AddError(fmt.Sprintf("Cannot move %s to %s", req.SourceTypeName, r.typeName), tfschema.Sentence(err))
		return
	}
	r.seed(ctx, kube.MapSlice(r.Identity, func(name string) string { return values[name] }), &resp.TargetState, &resp.Diagnostics)
	for name, value := range values {
		if !slices.Contains(r.Identity, name) {
			resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root(name), tfschema.StringOrNull(value))...)
		}
	}
	resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root("inherited_from"), old.Managers)...)
	r.setIdentity(ctx, resp.TargetState.Raw, resp.TargetIdentity, &resp.Diagnostics)
}

// MovesFromKind is MoveFrom for a type that stands for one kind. namespace names the argument that
// holds the object's namespace, if there is one.
func MovesFromKind(kind kube.Type, namespace string) func(otherstate.Resource) (map[string]string, error) {
	return func(old otherstate.Resource) (map[string]string, error) {
		if old.GroupKind() != kind.GroupKind() {
			return nil, fmt.Errorf("it holds %s, and this type is for a %s", old.Ref, kind.Kind)
		}
		values := map[string]string{"name": old.Name}
		if namespace != "" {
			values[namespace] = old.Namespace
		}
		return values, nil
	}
}
