package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

type groupModel struct {
	objectModel
	Name               types.String      `tfsdk:"name"`
	Labels             map[string]string `tfsdk:"labels"`
	DeletionProtection types.Bool        `tfsdk:"deletion_protection"`
}

func groupResource() *definition[groupModel] {
	return forObject(definition[groupModel]{
		name: "spaces_group", noun: "group",
		description:      "A group of control planes in an Upbound Space. One that still holds control planes is never destroyed.",
		identity:         []string{"name"},
		timeout:          5 * time.Minute,
		writesProtection: true,
		moveFrom:         movesFromKind(kube.Namespace, ""),
		attributes: attributes{
			"name":                forcesReplacement(requiredString("The group's name.", isDNSLabel)),
			"labels":              labelsAttribute("Labels of the group."),
			"deletion_protection": defaultedBool("Refuse any plan that would destroy or replace the group, and set the label by which Spaces refuses too. Turn it off in an apply of its own.", true),
			"wait_for":            defaultedEnum("What a create or update waits for.", waitReady, waitReady, waitNone),
		},
	})
}

func (*groupModel) ClusterName() string { return clusters.Spaces }

func (m *groupModel) ToObject(*operation) *kube.Object {
	return spaces.Group{Name: m.Name.ValueString(), Labels: m.Labels, Protected: m.DeletionProtection.ValueBool()}.Object()
}

// FromObject leaves deletion_protection alone: a label that someone has removed must not lift it.
func (m *groupModel) FromObject(obj *kube.Object, _ bool) error {
	group, isGroup := spaces.ReadGroup(obj)
	m.Labels, m.needsRepair = group.Labels, !isGroup || (m.DeletionProtection.ValueBool() && !group.Protected)
	return nil
}

func (m *groupModel) await(ctx context.Context, op *operation, live *kube.Object) error {
	return awaitBuiltIn(ctx, op, m.ClusterName(), live)
}

func (*groupModel) remove(ctx context.Context, op *operation, _ string, live *kube.Object) error {
	return spaces.DeleteGroup(ctx, op.Manager, live)
}
