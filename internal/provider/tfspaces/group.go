package tfspaces

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

type groupModel struct {
	engine.ObjectModel
	Name               types.String      `tfsdk:"name"`
	Labels             map[string]string `tfsdk:"labels"`
	DeletionProtection types.Bool        `tfsdk:"deletion_protection"`
	DeleteContents     types.Bool        `tfsdk:"delete_contents"`
}

// GroupResource defines idp_spaces_group.
func GroupResource() *engine.Definition[groupModel] {
	return engine.ForObject(engine.Definition[groupModel]{
		Name: "spaces_group", Noun: "group",
		Description: "A group of control planes in an Upbound Space. A plan that destroys it names what it holds, and the apply is refused while " +
			"that includes a control plane, a Backup, or anything else that stops `idp_object` from deleting a Namespace.",
		Local:    []string{"delete_contents"},
		Identity: []string{"name"},
		// The protection is a label on the group too, so it is not a local argument.
		ProtectedBy: "deletion_protection",
		Timeout:     5 * time.Minute,
		MoveFrom:    engine.MovesFromKind(kube.Namespace, ""),
		Attributes: tfschema.Attributes{
			"name":   tfschema.ForcesReplacement(tfschema.RequiredString("The group's name.", tfschema.IsDNSLabel)),
			"labels": tfschema.LabelsAttribute("Labels of the group."),
			"deletion_protection": tfschema.DefaultedBool(
				"Refuse any plan that would destroy or replace the group, and label the group so that Spaces refuses to delete it too. "+
					"Turn it off in an apply of its own.",
				true),
			"delete_contents": tfschema.OptionalBool("Allow a destroy whatever the group holds, and without checking. Its control planes go too, " +
				"even protected ones, and what their managed resources manage stays behind in the cloud. Apply it before the destroy."),
			"wait_for": tfschema.DefaultedEnum("What a create or update waits for.", engine.WaitReady, engine.WaitReady, engine.WaitNone),
		},
	}, engine.Object[groupModel]{
		Consent: groupConsent,
	})
}

func (*groupModel) ClusterName() string { return clusters.Spaces }

func (m *groupModel) IsProtected() bool { return m.DeletionProtection.ValueBool() }

func (m *groupModel) ToObject(*engine.Operation) *kube.Object {
	return spaces.Group{Name: m.Name.ValueString(), Labels: m.Labels, Protected: m.DeletionProtection.ValueBool()}.Object()
}

// FromObject leaves deletion_protection alone: a label that someone has removed must not lift it.
func (m *groupModel) FromObject(obj *kube.Object, _ bool) error {
	group, isGroup := spaces.ReadGroup(obj)
	m.Labels = group.Labels
	if !isGroup || (m.DeletionProtection.ValueBool() && !group.Protected) {
		m.RequestUpdate()
	}
	return nil
}

func groupConsent(m *groupModel) lifecycle.Consent {
	return lifecycle.Consent{DeleteContents: m.DeleteContents.ValueBool()}
}
