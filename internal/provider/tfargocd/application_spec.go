package tfargocd

import (
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// applicationSpecModel is what an Application and an ApplicationSet's template share.
type applicationSpecModel struct {
	Name              types.String            `tfsdk:"name"`
	Labels            map[string]string       `tfsdk:"labels"`
	Annotations       map[string]string       `tfsdk:"annotations"`
	Finalizers        []string                `tfsdk:"finalizers"`
	SourceList        types.Bool              `tfsdk:"source_list"`
	Extra             types.String            `tfsdk:"extra"`
	Project           types.String            `tfsdk:"project"`
	Sources           []sourceModel           `tfsdk:"source"`
	Destination       *destinationModel       `tfsdk:"destination"`
	Automated         *automatedModel         `tfsdk:"automated"`
	SyncOptions       []string                `tfsdk:"sync_options"`
	Retry             *retryModel             `tfsdk:"retry"`
	IgnoreDifferences []ignoreDifferenceModel `tfsdk:"ignore_difference"`
}

type destinationModel struct {
	Server    types.String `tfsdk:"server"`
	Name      types.String `tfsdk:"name"`
	Namespace types.String `tfsdk:"namespace"`
}

type automatedModel struct {
	Prune      types.Bool `tfsdk:"prune"`
	SelfHeal   types.Bool `tfsdk:"self_heal"`
	AllowEmpty types.Bool `tfsdk:"allow_empty"`
}

type retryModel struct {
	Limit       types.Int64  `tfsdk:"limit"`
	Duration    types.String `tfsdk:"backoff_duration"`
	Factor      types.Int64  `tfsdk:"backoff_factor"`
	MaxDuration types.String `tfsdk:"backoff_max_duration"`
}

type ignoredFieldsModel struct {
	Group                 types.String `tfsdk:"group"`
	Kind                  types.String `tfsdk:"kind"`
	JSONPointers          []string     `tfsdk:"json_pointers"`
	JQPathExpressions     []string     `tfsdk:"jq_path_expressions"`
	ManagedFieldsManagers []string     `tfsdk:"managed_fields_managers"`
}

type ignoreDifferenceModel struct {
	ignoredFieldsModel
	Namespace types.String `tfsdk:"namespace"`
	Name      types.String `tfsdk:"name"`
}

// applicationSpecAttributes takes what the finalizers do, which differs between an Application and a template.
func applicationSpecAttributes(finalizers string) tfschema.Attributes {
	return tfschema.Attributes{
		"project":      tfschema.DefaultedString("The AppProject.", argocd.DefaultProject),
		"sync_options": syncOptionsAttribute(),
		"finalizers":   tfschema.StringList("Such as `resources-finalizer.argocd.argoproj.io`. " + finalizers),
		"extra":        tfschema.ExtraAttribute("the Application's `spec`", "revisionHistoryLimit"),
		"source_list": tfschema.StickyBool("Write a single source as `spec.sources`, a list of one, and not as `spec.source`. " +
			"Defaults to the form that the Application already has, and to `spec.source` for a new one."),
	}
}

func syncOptionsAttribute() schema.Attribute {
	return tfschema.StringList("Argo CD's sync options, such as `CreateNamespace=true`.", func(option string) error {
		if !strings.Contains(option, "=") {
			return errors.New("a sync option has the form Name=value, such as CreateNamespace=true")
		}
		return nil
	})
}

func automatedAttributes() tfschema.Attributes {
	return tfschema.Attributes{
		"prune":       tfschema.DefaultedBool("Delete objects that are removed from Git.", false),
		"self_heal":   tfschema.DefaultedBool("Undo changes that are made in the cluster.", true),
		"allow_empty": tfschema.DefaultedBool("Accept a source with no manifests.", false),
	}
}

func ignoredFieldsAttributes(kind string) tfschema.Attributes {
	return tfschema.Attributes{
		"group":                   tfschema.OptionalString("The API group. Defaults to the core group."),
		"kind":                    tfschema.RequiredString(kind),
		"json_pointers":           tfschema.StringList("Fields, such as `/spec/replicas`."),
		"jq_path_expressions":     tfschema.StringList("Fields, as jq paths."),
		"managed_fields_managers": tfschema.StringList("Field managers, all of whose fields are ignored."),
	}
}

func applicationSpecBlocks() tfschema.Blocks {
	destination := tfschema.SingleBlock("Where to deploy. Required, unless something else supplies it, such as `extra`.", tfschema.Attributes{
		"server": tfschema.OptionalString(
			"A registered cluster's URL, such as the `server` of an `idp_argocd_bootstrap`, or `https://kubernetes.default.svc` for the hub."),
		"name":      tfschema.OptionalString("A registered cluster's name, in place of `server`."),
		"namespace": tfschema.OptionalString("Namespace for manifests that name none. Defaults to none."),
	}, tfschema.BlockSatisfies(func(a tfschema.Arguments) error { return a.ExactlyOneOf("server", "name") }))
	return tfschema.Blocks{
		"source":      sourceBlock(),
		"destination": destination,
		"automated": tfschema.SingleBlock(
			"Sync whenever the source changes. Without this block, something has to start each sync.", automatedAttributes()),
		"retry": tfschema.SingleBlock(
			"How a failed sync is tried again. Without this block, an automated sync is tried five more times.", tfschema.Attributes{
				"limit":                tfschema.DefaultedInt("How many more times. `-1` never stops.", 5, -1),
				"backoff_duration":     tfschema.OptionalString("The first pause. Defaults to Argo CD's `5s`.", tfschema.IsDuration),
				"backoff_factor":       tfschema.OptionalInt("What each pause is multiplied by. Defaults to Argo CD's `2`.", 1),
				"backoff_max_duration": tfschema.OptionalString("The longest pause. Defaults to Argo CD's `3m`.", tfschema.IsDuration),
			}),
		"ignore_difference": tfschema.ListBlock(
			"Fields that do not make an object OutOfSync.", 0, tfschema.Merged(ignoredFieldsAttributes("The kind, or `*`."), tfschema.Attributes{
				"namespace": tfschema.OptionalString("Only objects in this namespace. Defaults to all."),
				"name":      tfschema.OptionalString("Only objects of this name. Defaults to all."),
			}), nil),
	}
}

func (m automatedModel) automated() argocd.Automated {
	return argocd.Automated{Prune: m.Prune.ValueBool(), SelfHeal: m.SelfHeal.ValueBool(), AllowEmpty: m.AllowEmpty.ValueBool()}
}

func automatedFrom(a argocd.Automated) automatedModel {
	return automatedModel{types.BoolValue(a.Prune), types.BoolValue(a.SelfHeal), types.BoolValue(a.AllowEmpty)}
}

func (m ignoredFieldsModel) ignored() argocd.IgnoreDifference {
	return argocd.IgnoreDifference{
		Group: m.Group.ValueString(), Kind: m.Kind.ValueString(),
		JSONPointers: m.JSONPointers, JQPathExpressions: m.JQPathExpressions, ManagedFieldsManagers: m.ManagedFieldsManagers,
	}
}

func ignoredFieldsFrom(d argocd.IgnoreDifference) ignoredFieldsModel {
	return ignoredFieldsModel{
		tfschema.StringOrNull(d.Group),
		tfschema.StringOrNull(d.Kind),
		d.JSONPointers,
		d.JQPathExpressions,
		d.ManagedFieldsManagers,
	}
}

func (m applicationSpecModel) application() argocd.Application {
	a := argocd.Application{
		Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations, Project: m.Project.ValueString(),
		Sources: kube.MapSlice(m.Sources, sourceModel.source), SourceList: m.SourceList.ValueBool(),
		Finalizers: m.Finalizers, Extra: tfschema.ExtraOf(m.Extra),
		SyncPolicy: argocd.SyncPolicy{
			Automated:   tfschema.MapPointer(m.Automated, automatedModel.automated),
			SyncOptions: m.SyncOptions,
			Retry: tfschema.MapPointer(m.Retry, func(r retryModel) argocd.Retry {
				backoff := argocd.Backoff{
					Duration:    r.Duration.ValueString(),
					Factor:      r.Factor.ValueInt64Pointer(),
					MaxDuration: r.MaxDuration.ValueString(),
				}
				return argocd.Retry{Limit: r.Limit.ValueInt64(), Backoff: backoff}
			}),
		},
		IgnoreDifferences: kube.MapSlice(m.IgnoreDifferences, func(d ignoreDifferenceModel) argocd.IgnoreDifference {
			ignored := d.ignored()
			ignored.Namespace = d.Namespace.ValueString()
			ignored.Name = d.Name.ValueString()
			return ignored
		}),
	}
	if m.Destination != nil {
		a.Destination = m.Destination.destination()
	}
	return a
}

func applicationSpecFrom(a argocd.Application) applicationSpecModel {
	m := applicationSpecModel{
		Name: tfschema.StringOrNull(a.Name), Labels: a.Labels, Annotations: a.Annotations, Project: tfschema.StringOrNull(a.Project),
		Sources: kube.MapSlice(a.Sources, sourceFrom), SourceList: tfschema.TrueOrNull(a.SourceList),
		Finalizers: a.Finalizers, Extra: tfschema.ExtraText(a.Extra),
		Automated: tfschema.MapPointer(a.Automated, automatedFrom), SyncOptions: a.SyncOptions,
		Retry: tfschema.MapPointer(a.Retry, func(r argocd.Retry) retryModel {
			return retryModel{
				types.Int64Value(r.Limit),
				tfschema.StringOrNull(r.Backoff.Duration),
				types.Int64PointerValue(r.Backoff.Factor),
				tfschema.StringOrNull(r.Backoff.MaxDuration),
			}
		}),
		IgnoreDifferences: kube.MapSlice(a.IgnoreDifferences, func(d argocd.IgnoreDifference) ignoreDifferenceModel {
			return ignoreDifferenceModel{ignoredFieldsFrom(d), tfschema.StringOrNull(d.Namespace), tfschema.StringOrNull(d.Name)}
		}),
	}
	if a.Destination != (argocd.Destination{}) {
		m.Destination = new(destinationFrom(a.Destination))
	}
	return m
}

func (m destinationModel) destination() argocd.Destination {
	return argocd.Destination{Server: m.Server.ValueString(), Name: m.Name.ValueString(), Namespace: m.Namespace.ValueString()}
}

func destinationFrom(d argocd.Destination) destinationModel {
	return destinationModel{tfschema.StringOrNull(d.Server), tfschema.StringOrNull(d.Name), tfschema.StringOrNull(d.Namespace)}
}

// requireSourceAndDestination accepts either as a block or in extra.
func requireSourceAndDestination(a tfschema.Arguments) error {
	if !a.Absent("extra") && !a.Given("extra") {
		return nil
	}
	extra := tfschema.ExtraOf(types.StringValue(a.StringValue("extra")))
	switch {
	case a.Absent("source") && extra["source"] == nil && extra["sources"] == nil && extra["sourceHydrator"] == nil:
		return errors.New("add a source block, which says where the manifests come from")
	case a.Absent("destination") && extra["destination"] == nil:
		return errors.New("add a destination block, which says where to deploy")
	}
	return nil
}
