package tfspaces

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

type roleBindingModel struct {
	engine.ObjectModel
	Group  types.String      `tfsdk:"group"`
	Name   types.String      `tfsdk:"name"`
	Labels map[string]string `tfsdk:"labels"`
	Teams  map[string]string `tfsdk:"teams"`
}

// RoleBindingResource defines idp_spaces_role_binding.
func RoleBindingResource() *engine.Definition[roleBindingModel] {
	return engine.ForObject(engine.Definition[roleBindingModel]{
		Name: "spaces_role_binding", Noun: "role binding",
		Description: "The roles that Upbound teams have in a group and in its control planes: an ObjectRoleBinding. " +
			"In Upbound Cloud a robot, such as Argo CD's, is refused in a group until its team is bound. A group has at most one. " +
			"A self-hosted Space serves the kind only with `features.alpha.upboundRBAC.enabled`. " +
			"See [Upbound Cloud](../guides/hcp-terraform.md#upbound-cloud).",
		Identity: []string{"group", "name"},
		Timeout:  5 * time.Minute,
		MoveFrom: engine.MovesFromKind(kinds.ObjectRoleBinding, "group"),
		Plan:     planRoleBinding,
		Attributes: tfschema.Attributes{
			"group":  tfschema.ForcesReplacement(tfschema.RequiredString("The group, which must exist.", tfschema.IsDNSLabel)),
			"name":   tfschema.ForcesReplacement(tfschema.RequiredString("The binding's name.", tfschema.IsObjectName)),
			"labels": tfschema.LabelsAttribute("Labels of the ObjectRoleBinding."),
			"teams": schema.MapAttribute{
				Required: true, ElementType: types.StringType,
				MarkdownDescription: "Each team's role, by the team's UUID: one of `" + strings.Join(spaces.Roles, "`, `") + "`. " +
					"Teams that others add are kept, and go with the binding when it is destroyed. That plan names them.",
				Validators: []validator.Map{
					mapvalidator.SizeAtLeast(1), mapvalidator.NoNullValues(),
					mapvalidator.KeysAre(tfschema.Satisfies(spaces.CheckTeamID)), mapvalidator.ValueStringsAre(stringvalidator.OneOf(spaces.Roles...)),
				},
			},
			"wait_for": tfschema.DefaultedEnum("What a create or update waits for. A binding has no status, so it is ready once it exists.",
				engine.WaitReady, engine.WaitReady, engine.WaitNone),
		},
	}, engine.Object[roleBindingModel]{})
}

func (*roleBindingModel) ClusterName() string { return clusters.Spaces }

func (m *roleBindingModel) binding() spaces.RoleBinding {
	return spaces.RoleBinding{Group: m.Group.ValueString(), Name: m.Name.ValueString(), Labels: m.Labels, Teams: m.Teams}
}

func (m *roleBindingModel) ToObject(*engine.Operation) *kube.Object { return m.binding().Object() }

func (m *roleBindingModel) FromObject(obj *kube.Object, _ bool) error {
	binding := spaces.ReadRoleBinding(obj)
	m.Labels, m.Teams = binding.Labels, binding.Teams
	return nil
}

func planRoleBinding(ctx context.Context, op *engine.Operation, p *engine.Planning[roleBindingModel]) error {
	if p.Prior == nil && !p.Recreates && p.Connected && p.Known("group", "name") {
		spaces.WarnOfOtherBinding(ctx, op.Lifecycle, p.Planned.binding())
	}
	return nil
}
