package tfspaces

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/objectplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// ControlPlaneResource defines idp_spaces_control_plane.
func ControlPlaneResource() *engine.Definition[controlPlaneModel] {
	return engine.ForObject(engine.Definition[controlPlaneModel]{
		Name: "spaces_control_plane", Bare: true, Noun: "control plane",
		Description: "A Crossplane control plane in an Upbound Space. " +
			"Its names are `idp_spaces_control_plane`, and `spaces_control_plane` with `provider = idp`.",
		Identity:       []string{"group", "name"},
		Volatile:       []string{"crossplane_version"},
		MoveFrom:       engine.MovesFromKind(kinds.ControlPlane, "group"),
		CreatesCluster: func(_ *engine.Operation, m *controlPlaneModel) string { return m.plane().ID.String() },
		Plan:           planControlPlane,
		Local:          []string{"deletion_protection", "abandon_managed_resources"},
		ProtectedBy:    "deletion_protection",
		Timeout:        20 * time.Minute,
		Attributes: tfschema.Attributes{
			"name": tfschema.ForcesReplacement(tfschema.RequiredString("The control plane's name.", isControlPlaneName)),
			"group": tfschema.ForcesReplacement(tfschema.DefaultedString(
				"The group, which is a namespace of the Space and must exist.", "default", tfschema.IsDNSLabel)),
			"labels":      tfschema.LabelsAttribute("Labels of the ControlPlane."),
			"annotations": tfschema.AnnotationsAttribute("Annotations of the ControlPlane."),
			"class":       tfschema.OptionalString("The size class, such as `small`. Defaults to the Space's choice."),
			"connection_secret_name": tfschema.DerivedString(
				"The Secret in the group that Spaces writes the kubeconfig to. "+
					"`\"\"` asks for none, and the provider then reaches the plane with the Space's credentials. "+
					"Defaults to `kubeconfig-<name>`, but a plane that has none, such as an imported one, gets one only if this names it.",
				"name", spaces.DefaultConnectionSecretName, tfschema.IsObjectName),
			"wait_for": tfschema.DefaultedEnum(
				"What a create or update waits for. `ready` is the Ready condition, the connection secret, and a new version or class "+
					"having taken effect; `healthy` adds the Healthy condition.",
				engine.WaitReady, engine.WaitReady, waitHealthy, engine.WaitNone),
			"deletion_protection": tfschema.DefaultedBool(
				"Refuse any plan that would destroy or replace the control plane. Turn it off in an apply of its own.", true),
			"abandon_managed_resources": tfschema.DefaultedBool(
				"Allow a destroy while the plane holds Crossplane managed resources, or cannot be reached to check. "+
					"What they manage stays behind in the cloud.",
				false),
			"endpoint":           tfschema.StableComputedString("URL of the control plane's API."),
			"crossplane_version": tfschema.ComputedString("The Crossplane version in the spec now, which automatic upgrades change."),
		},
		Blocks: tfschema.Blocks{
			"crossplane": tfschema.SingleBlock("The plane's Crossplane.", tfschema.Attributes{
				"version": tfschema.OptionalString(
					"Such as `2.1.7-up.2`. With channel `None` the version stays as it is set. "+
						"With any other channel Spaces upgrades from this version, and a plan does not undo that. Defaults to the Space's choice.",
					isCrossplaneVersion),
				"channel": tfschema.DefaultedEnum("The automatic upgrade channel.", spaces.ChannelStable, spaces.Channels...),
				"paused":  tfschema.DefaultedBool("Scale Crossplane and its providers to zero.", false),
			}, tfschema.BlockSatisfies(pinnedHasVersion)),
			"restore_from": replacedWhen(restoresFromBackup, tfschema.SingleBlock(
				"A backup to create the plane from. Adding or changing it forces replacement; removing it changes nothing.", tfschema.Attributes{
					"kind": tfschema.DefaultedEnum("What `name` refers to.", "Backup", "Backup", "BackupSchedule"),
					"name": tfschema.RequiredString("Its name, in the same group.", tfschema.IsObjectName),
				})),
			"host_namespace": replacedWhen(changesHostNamespace, tfschema.SingleBlock(
				"Where on the host the plane's Pods run. Needs Spaces 1.17 with `features.alpha.hostNamespace`. "+
					"Adding, removing or renaming it forces replacement.",
				tfschema.Attributes{
					"name": tfschema.RequiredString("The namespace.", tfschema.IsDNSLabel),
					"deletion_policy": tfschema.DefaultedEnum(
						"What becomes of the namespace when the plane is deleted.", "Delete", "Delete", "Orphan"),
				})),
		},
	}, engine.Object[controlPlaneModel]{
		Await:   awaitControlPlane,
		Export:  exportControlPlane,
		Consent: controlPlaneConsent,
	})
}

func replacedWhen(replaces func(prior, planned types.Object) bool, b schema.SingleNestedBlock) schema.SingleNestedBlock {
	b.PlanModifiers = []planmodifier.Object{objectplanmodifier.RequiresReplaceIf(
		func(_ context.Context, req planmodifier.ObjectRequest, resp *objectplanmodifier.RequiresReplaceIfFuncResponse) {
			resp.RequiresReplace = replaces(req.StateValue, req.PlanValue)
		}, "", "")}
	return b
}

func restoresFromBackup(_, planned types.Object) bool { return !planned.IsNull() }

func changesHostNamespace(prior, planned types.Object) bool {
	if prior.IsNull() || planned.IsNull() || planned.IsUnknown() {
		return true
	}
	return !prior.Attributes()["name"].Equal(planned.Attributes()["name"])
}

func isControlPlaneName(name string) error {
	const longest = 63
	if len(name) > longest {
		return fmt.Errorf("a control plane's name has at most %d characters, and this has %d", longest, len(name))
	}
	return tfschema.IsObjectName(name)
}

func isCrossplaneVersion(version string) error {
	if bare, prefixed := strings.CutPrefix(version, "v"); prefixed {
		return fmt.Errorf("the version has no leading v in Spaces: write %q", bare)
	}
	return nil
}

func pinnedHasVersion(a tfschema.Arguments) error {
	if a.StringValue("channel") == spaces.ChannelNone && a.Absent("version") {
		return errors.New(`channel "None" holds one version: set version too`)
	}
	return nil
}
