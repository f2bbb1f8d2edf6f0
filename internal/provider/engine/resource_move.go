package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// MovedState is embedded by the models of types that a moved block can reach from another type.
type MovedState struct {
	InheritedFrom []string `tfsdk:"inherited_from"`
}

// InheritedFromAttribute is the attribute of MovedState.
func InheritedFromAttribute() schema.Attribute {
	attribute := tfschema.ComputedList("After a `moved` block from another type: the old resource's field managers. " +
		"The next apply removes their ownership of the object's fields. Null otherwise.")
	attribute.PlanModifiers = []planmodifier.List{plannedNull{}}
	return attribute
}

// plannedNull makes a value in state into an update, because a move itself cannot write.
type plannedNull struct{ tfschema.Undescribed }

func (plannedNull) PlanModifyList(_ context.Context, _ planmodifier.ListRequest, resp *planmodifier.ListResponse) {
	resp.PlanValue = types.ListNull(types.StringType)
}

// MoveState serves moved blocks between a type's two names, and from other types.
// OpenTofu sends no provider address, so the type's name has to do.
func (r *managedResource[M]) MoveState(ctx context.Context) []resource.StateMover {
	return []resource.StateMover{
		{SourceSchema: new(r.buildSchema(ctx)), StateMover: r.moveFromOtherName},
		{StateMover: r.moveFromOtherType},
	}
}

func (r *managedResource[M]) moveFromOtherName(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	if slices.Contains(r.typeNames(), req.SourceTypeName) && req.SourceState != nil {
		resp.TargetState.Raw = req.SourceState.Raw
		source := loadMemory(ctx, req.SourcePrivate, &resp.Diagnostics)
		remembered := memory{Server: source.Server, Respellings: source.Respellings, Owners: source.Owners}
		remembered.save(ctx, resp.TargetPrivate, &resp.Diagnostics)
		r.setIdentity(ctx, resp.TargetState.Raw, resp.TargetIdentity, &resp.Diagnostics)
	}
}

// moveFromOtherType takes the object's identity from the old state, and no credential. Unless the type has MovesWhole,
// the Read that follows imports the rest.
func (r *managedResource[M]) moveFromOtherType(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	if r.MoveFrom == nil || req.SourceRawState == nil || !otherstate.Knows(req.SourceTypeName) {
		return
	}
	old, err := otherstate.Read(req.SourceTypeName, req.SourceRawState.JSON)
	var values map[string]string
	if err == nil {
		values, err = r.MoveFrom(old)
	}
	if err == nil && old.Own != nil {
		err = r.keepArguments(*old.Own, values)
	}
	if err != nil {
		resp.Diagnostics.AddError(fmt.Sprintf("Cannot move %s to %s", req.SourceTypeName, r.typeName), tfschema.Sentence(err))
		return
	}
	r.seed(ctx, kube.MapSlice(r.Identity, func(name string) string { return values[name] }), &resp.TargetState, &resp.Diagnostics)
	for name, value := range values {
		if _, isBool := r.Attributes[name].(schema.BoolAttribute); isBool {
			resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root(name), value == "true")...)
		} else if r.MovesWhole || !slices.Contains(r.Identity, name) {
			resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root(name), tfschema.StringOrNull(value))...)
		}
	}
	// Even an empty list is not null, and so marks the resource as moved.
	resp.Diagnostics.Append(resp.TargetState.SetAttribute(ctx, path.Root("inherited_from"), append([]string{}, old.Managers...))...)
	var remembered memory
	if old.Own != nil {
		remembered.Owners = loadMemory(ctx, req.SourcePrivate, &resp.Diagnostics).Owners
	}
	if r.MovesWhole {
		resp.TargetState.Raw = r.withID(resp.TargetState.Raw)
	} else {
		remembered.MovedFrom = &movedObject{Namespace: old.Namespace, UID: old.UID}
	}
	remembered.save(ctx, resp.TargetPrivate, &resp.Diagnostics)
	r.setIdentity(ctx, resp.TargetState.Raw, resp.TargetIdentity, &resp.Diagnostics)
}

// keepArguments adds to values the arguments that this type shares with one of our others, so that the plan shows any change to them.
func (d *Definition[M]) keepArguments(old otherstate.Own, values map[string]string) error {
	if d.Attributes["managed_by"] != nil {
		values["managed_by"] = old.ManagedBy
	}
	for _, name := range old.Enabled {
		if d.Attributes[name] != nil {
			values[name] = "true"
		} else if name == "deletion_protection" {
			return errors.New("it has deletion protection, and this type has none: set deletion_protection = false and apply that alone, " +
				"then move it. A lifecycle block with prevent_destroy can take its place")
		}
	}
	return nil
}

// awaitsCluster reports whether a move has left it to the plan to say which cluster the object is in.
func (d *Definition[M]) awaitsCluster(state tftypes.Value) bool {
	return d.MovesWhole && tfschema.AttributesOf(state)["cluster"].IsNull()
}

// movedObject is what the old state says of its object, besides the name. Either may be empty.
// A move has no connection, so the check against the cluster comes later.
type movedObject struct {
	Namespace string `json:"namespace,omitempty"`
	UID       string `json:"uid,omitempty"`
}

// refuseNamesake fails if the object that a move has found, and that refreshed describes, is not the old one.
func (r *managedResource[M]) refuseNamesake(old movedObject, m *M, refreshed tftypes.Value) error {
	var uid string
	attributes := tfschema.AttributesOf(refreshed)
	for _, name := range []string{"uid", "secret_uid"} {
		if value, present := attributes[name]; present {
			_ = value.As(&uid) // It is a string or null.
		}
	}
	hubNamespace := r.Session.Clusters.HubNamespace()
	// Every other type takes the namespace from the old state.
	onlyInHubNamespace := r.Needs(m)[0] == clusters.ArgoCD && !slices.Contains(r.Identity, "namespace")
	switch {
	case old.UID != "" && old.UID == uid:
		return nil
	case onlyInHubNamespace && old.Namespace != "" && old.Namespace != hubNamespace:
		return fmt.Errorf("the moved resource is in namespace %q, and the one of that name in Argo CD's namespace %q is another, "+
			"which the move would overwrite.\n\nIf Argo CD runs in %[1]q, set that namespace in the provider's argocd block. "+
			"Otherwise leave the resource with its old provider", old.Namespace, hubNamespace)
	case old.UID != "" && uid != "":
		return fmt.Errorf("the moved resource has the UID %s, and the object of that name has %s, so the move would overwrite another object."+
			"\n\nCheck that the provider's connection leads to the right cluster. If the object was made again and is the one you mean, "+
			"replace the moved block with a removed block that has destroy = false, and an import block", old.UID, uid)
	}
	return nil
}

// checkUnrefreshedMove makes the checks of a refresh in a plan with -refresh=false.
func (r *managedResource[M]) checkUnrefreshedMove(ctx context.Context, state tfsdk.State, remembered memory, diags *diag.Diagnostics) {
	if remembered.MovedFrom == nil {
		return
	}
	if _, _, err := r.read(ctx, &state, remembered, diags); err != nil {
		diags.Append(r.failureTo("read", state.Raw).Diagnostic(err))
	}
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
