package tfargocd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/settings"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type settingsModel struct {
	engine.Base
	Name                types.String         `tfsdk:"name"`
	TrackingMethod      types.String         `tfsdk:"tracking_method"`
	RespectRBAC         types.String         `tfsdk:"respect_rbac"`
	BuiltinHealthChecks []string             `tfsdk:"builtin_health_checks"`
	CompositeGroups     []string             `tfsdk:"composite_groups"`
	HealthChecks        []healthCheckModel   `tfsdk:"health_check"`
	Exclusions          []exclusionModel     `tfsdk:"resource_exclusion"`
	IgnoreDifferences   []ignoredFieldsModel `tfsdk:"ignore_difference"`
	Entries             map[string]string    `tfsdk:"entries"`
	Overwrite           types.Bool           `tfsdk:"overwrite"`
	InEffect            []string             `tfsdk:"in_effect"`
}

type healthCheckModel struct {
	Group types.String `tfsdk:"group"`
	Kind  types.String `tfsdk:"kind"`
	Lua   types.String `tfsdk:"lua"`
}

type exclusionModel struct {
	APIGroups []string `tfsdk:"api_groups"`
	Kinds     []string `tfsdk:"kinds"`
	Clusters  []string `tfsdk:"clusters"`
}

// SettingsResource defines idp_argocd_settings.
func SettingsResource() *engine.Definition[settingsModel] {
	builtin := tfschema.StringList("Health checks that come with the provider, to add to Argo CD. " +
		"Each calls an object with no status Progressing. They are `control_plane`, `crossplane` (packages, XRDs and managed resources) and " +
		"`application` (child Applications, so that sync waves wait for them).")
	builtin.Validators = append(builtin.Validators, listvalidator.ValueStringsAre(stringvalidator.OneOf(settings.BuiltinHealthChecks...)))
	return &engine.Definition[settingsModel]{
		Name: "argocd_settings", Noun: "Argo CD settings",
		Description: "Manages single entries of `argocd-cm`, Argo CD's main ConfigMap, and leaves the rest alone. Destroy removes only what it added. " +
			"For an Argo CD that runs without `argocd-cm`, as Amazon's may, it makes the ConfigMap, and destroy leaves that.\n\n" +
			"It is refused where the Argo CD operator owns `argocd-cm`, as in OpenShift GitOps: use the `ArgoCD` object's `spec.extraConfig`. " +
			"Where Helm or a GitOps tool deploys `argocd-cm`, the plan warns, because their next run can undo a key that they also declare.",
		Identity: []string{"name"},
		Volatile: []string{"in_effect"},
		Timeout:  5 * time.Minute,
		Attributes: tfschema.Attributes{
			"name": tfschema.ForcesReplacement(tfschema.DefaultedString(
				"Distinguishes this resource from other `idp_argocd_settings` for the same Argo CD.", "default", isSettingsName)),
			"tracking_method": tfschema.OptionalEnum(
				"How Argo CD marks what it manages. Upbound asks for `annotation`. Left alone by default.",
				"annotation", "annotation+label", "label"),
			"respect_rbac": tfschema.OptionalEnum(
				"Stop watching kinds that Argo CD may not list. Upbound asks for `normal`. Left alone by default.", "normal", "strict"),
			"builtin_health_checks": builtin,
			"composite_groups": tfschema.StringList(
				"API groups of your composites and claims, which get the Crossplane health check. " +
					"Name each group under `upbound.io` or `crossplane.io` in full, with no `*`, if the `crossplane` check is on."),
			"entries": tfschema.StringMap("Any other keys of `argocd-cm`. They are stored in state.",
				mapvalidator.KeysAre(tfschema.Satisfies(isSettingsKey)), mapvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1))),
			"overwrite": tfschema.DefaultedBool(
				"Replace an entry that someone else has set to another value, and put it back on destroy. Otherwise that is an error.", false),
			"in_effect": tfschema.ComputedList(
				"The declared entries that `argocd-cm` holds now. " +
					"One that has been changed or removed drops out, and the next apply puts it back."),
		},
		Blocks: tfschema.Blocks{
			"health_check": tfschema.ListBlock("A health check of your own. Argo CD picks at random among wildcard checks that match one kind, "+
				"so the plan warns of those.", 0, tfschema.Attributes{
				"group": tfschema.OptionalString("The API group, which may hold `*`. Defaults to the core group."),
				"kind":  tfschema.RequiredString("The kind, or `*`."),
				"lua":   tfschema.RequiredString("The script."),
			}, nil),
			"resource_exclusion": tfschema.ListBlock("Kinds that Argo CD ignores. Each is added to the existing list.", 0, tfschema.Attributes{
				"api_groups": tfschema.StringList("Globs; `\"\"` is the core group. Defaults to all."),
				"kinds":      tfschema.StringList(tfschema.RequiredNote + "Kinds, or `*`."),
				"clusters":   tfschema.StringList("Globs of cluster URLs. Defaults to all."),
			}, nil, tfschema.Requires("kinds")),
			"ignore_difference": tfschema.ListBlock(
				"Fields of a kind that never make an object OutOfSync.", 0, ignoredFieldsAttributes("The kind, or `all` with no group."), nil),
		},
		Needs: func(*settingsModel) []string { return []string{clusters.ArgoCD} },
		Plan:  planSettings, Write: writeSettings, Refresh: refreshSettings,
		Destroy: func(ctx context.Context, op *engine.Operation, m *settingsModel) error {
			return settings.Remove(ctx, hubOf(op), m.Name.ValueString(), m.settings())
		},
	}
}

func isSettingsName(name string) error {
	const longest = 50 // The name is part of an annotation's key, whose length is limited.
	if len(name) > longest {
		return fmt.Errorf("the name may have at most %d characters", longest)
	}
	return tfschema.IsDNSLabel(name)
}

func isSettingsKey(key string) error {
	if settings.IsSharedKey(key) {
		return errors.New("others add to this key too: use resource_exclusion or health_check blocks, which merge")
	}
	return tfschema.IsDataKey(key)
}

func (m *settingsModel) settings() settings.Settings {
	return settings.Settings{
		TrackingMethod: m.TrackingMethod.ValueString(), RespectRBAC: m.RespectRBAC.ValueString(),
		BuiltinHealthChecks: m.BuiltinHealthChecks, CompositeGroups: m.CompositeGroups,
		HealthChecks: kube.MapSlice(m.HealthChecks, func(h healthCheckModel) settings.HealthCheck {
			return settings.HealthCheck{Group: h.Group.ValueString(), Kind: h.Kind.ValueString(), Lua: h.Lua.ValueString()}
		}),
		Exclusions:        kube.MapSlice(m.Exclusions, func(e exclusionModel) settings.Exclusion { return settings.Exclusion(e) }),
		IgnoreDifferences: kube.MapSlice(m.IgnoreDifferences, ignoredFieldsModel.ignored),
		Entries:           m.Entries, Overwrite: m.Overwrite.ValueBool(),
	}
}

// settingsInState is nil for a create, which has no model, and for an import.
func settingsInState(m *settingsModel) *settings.Settings {
	if m == nil || m.Imported() {
		return nil
	}
	return new(m.settings())
}

func planSettings(ctx context.Context, op *engine.Operation, p *engine.Planning[settingsModel]) error {
	hub := hubOf(op)
	if err := hub.Transport().Require(clusters.AnyKind, "The ConfigMap "+argocd.SettingsConfigMap); err != nil {
		return err
	}
	if p.AllKnown() {
		names, err := p.Planned.settings().Names()
		if err != nil {
			return err
		}
		p.Stale = p.Prior != nil && len(p.Prior.InEffect) != len(names)
	}
	if !p.Changed && !p.Stale {
		return nil
	}
	var configMap *kube.Object
	if p.Connected {
		// This run may be what installs Argo CD. The write meets any error again, and reports it.
		configMap, _ = op.Lifecycle.Read(ctx, hub.SettingsRef(), "")
	}
	if pairs := p.Planned.settings().AmbiguousChecks(configMap, settingsInState(p.Prior)); len(pairs) > 0 && p.AllKnown() {
		op.Diags.AddWarning("Wildcard health checks overlap", "Argo CD picks one at random for a kind that matches both of:\n\n  "+
			strings.Join(pairs, "\n  ")+"\n\nName the group and the kind in full, which always wins, or give both the same script.")
	}
	if configMap == nil {
		return nil
	}
	settings.WarnIfDeployed(ctx, hub, configMap)
	err := settings.RefuseOperator(configMap)
	// terraform destroy first plans the unchanged configuration, and an error there would block it.
	if err != nil && !p.Changed {
		op.Diags.AddWarning("These settings cannot be applied", tfschema.Sentence(err))
		return nil
	}
	return err
}

func writeSettings(ctx context.Context, op *engine.Operation, c engine.Change[settingsModel]) (_ engine.Pending, err error) {
	m := c.Planned
	if m.InEffect, err = m.settings().Names(); err != nil {
		return engine.Pending{}, err
	}
	return engine.Pending{}, settings.Write(ctx, hubOf(op), m.Name.ValueString(), m.settings(), settingsInState(c.Prior))
}

func refreshSettings(ctx context.Context, op *engine.Operation, m *settingsModel) (lifecycle.Presence, error) {
	found, err := settings.Read(ctx, hubOf(op), m.Name.ValueString(), settingsInState(m))
	if err != nil || !found.Presence.Exists() {
		return found.Presence, err
	}
	m.InEffect = found.InEffect
	if m.Imported() {
		s := found.Declared
		m.TrackingMethod = tfschema.StringOrNull(s.TrackingMethod)
		m.RespectRBAC = tfschema.StringOrNull(s.RespectRBAC)
		m.Overwrite = types.BoolValue(s.Overwrite)
		m.BuiltinHealthChecks = s.BuiltinHealthChecks
		m.CompositeGroups = s.CompositeGroups
		m.Entries = s.Entries
		m.HealthChecks = kube.MapSlice(s.HealthChecks, func(h settings.HealthCheck) healthCheckModel {
			return healthCheckModel{tfschema.StringOrNull(h.Group), tfschema.StringOrNull(h.Kind), tfschema.StringOrNull(h.Lua)}
		})
		m.Exclusions = kube.MapSlice(s.Exclusions, func(e settings.Exclusion) exclusionModel { return exclusionModel(e) })
		m.IgnoreDifferences = kube.MapSlice(s.IgnoreDifferences, ignoredFieldsFrom)
	}
	return found.Presence, nil
}
