package provider

import (
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
)

// applicationSpecModel is what an Application and an ApplicationSet's template share.
type applicationSpecModel struct {
	Name              types.String            `tfsdk:"name"`
	Labels            map[string]string       `tfsdk:"labels"`
	Annotations       map[string]string       `tfsdk:"annotations"`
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

func applicationSpecAttributes() attributes {
	return attributes{"project": defaultedString("The AppProject.", "default"), "sync_options": syncOptionsAttribute()}
}

func syncOptionsAttribute() schema.Attribute {
	return stringList("Argo CD's sync options, such as `CreateNamespace=true`.", func(option string) error {
		if !strings.Contains(option, "=") {
			return errors.New("a sync option has the form Name=value, such as CreateNamespace=true")
		}
		return nil
	})
}

func automatedAttributes() attributes {
	return attributes{
		"prune":       defaultedBool("Delete objects that are removed from Git.", false),
		"self_heal":   defaultedBool("Undo changes that are made in the cluster.", true),
		"allow_empty": defaultedBool("Accept a source with no manifests.", false),
	}
}

func ignoredFieldsAttributes(kind string) attributes {
	return attributes{
		"group":                   optionalString("The API group. Defaults to the core group."),
		"kind":                    requiredString(kind),
		"json_pointers":           stringList("Fields, such as `/spec/replicas`."),
		"jq_path_expressions":     stringList("Fields, as jq paths."),
		"managed_fields_managers": stringList("Field managers, all of whose fields are ignored."),
	}
}

// applicationSpecBlocks marks nothing as required if the blocks are inside one that may be absent.
func applicationSpecBlocks(required bool) blocks {
	destination := singleBlock("Where to deploy. Required.", attributes{
		"server":    optionalString("A registered cluster's URL, such as the `server` of an `argocd_bootstrap`, or `https://kubernetes.default.svc` for the hub."),
		"name":      optionalString("A registered cluster's name, in place of `server`."),
		"namespace": optionalString("Namespace for manifests that name none. Defaults to none."),
	}, blockSatisfies(func(a arguments) error { return a.exactlyOneOf("server", "name") }))
	minimum := 0
	if required {
		minimum, destination.Validators = 1, append(destination.Validators, objectvalidator.IsRequired())
	}
	return blocks{
		"source":      sourceBlock(minimum),
		"destination": destination,
		"automated":   singleBlock("Sync whenever the source changes. Without this block, something has to start each sync.", automatedAttributes()),
		"retry": singleBlock("How a failed sync is tried again. Without this block, an automated sync is tried five more times.", attributes{
			"limit":                defaultedInt("How many more times. `-1` never stops.", 5, -1),
			"backoff_duration":     optionalString("The first pause. Defaults to Argo CD's `5s`.", isDuration),
			"backoff_factor":       optionalInt("What each pause is multiplied by. Defaults to Argo CD's `2`.", 1),
			"backoff_max_duration": optionalString("The longest pause. Defaults to Argo CD's `3m`.", isDuration),
		}),
		"ignore_difference": listBlock("Fields that do not make an object OutOfSync.", 0, merged(ignoredFieldsAttributes("The kind, or `*`."), attributes{
			"namespace": optionalString("Only objects in this namespace. Defaults to all."),
			"name":      optionalString("Only objects of this name. Defaults to all."),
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
	return ignoredFieldsModel{stringOrNull(d.Group), stringOrNull(d.Kind), d.JSONPointers, d.JQPathExpressions, d.ManagedFieldsManagers}
}

func (m applicationSpecModel) application() argocd.Application {
	a := argocd.Application{
		Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations, Project: m.Project.ValueString(),
		Sources: mapSlice(m.Sources, sourceModel.source), Automated: mapPointer(m.Automated, automatedModel.automated), SyncOptions: m.SyncOptions,
		Retry: mapPointer(m.Retry, func(r retryModel) argocd.Retry {
			return argocd.Retry{Limit: r.Limit.ValueInt64(), Factor: r.Factor.ValueInt64(), Duration: r.Duration.ValueString(), MaxDuration: r.MaxDuration.ValueString()}
		}),
		IgnoreDifferences: mapSlice(m.IgnoreDifferences, func(d ignoreDifferenceModel) argocd.IgnoreDifference {
			ignored := d.ignored()
			ignored.Namespace, ignored.Name = d.Namespace.ValueString(), d.Name.ValueString()
			return ignored
		}),
	}
	if d := m.Destination; d != nil {
		a.Destination = argocd.Destination{Server: d.Server.ValueString(), Name: d.Name.ValueString(), Namespace: d.Namespace.ValueString()}
	}
	return a
}

func applicationSpecFrom(a argocd.Application) applicationSpecModel {
	return applicationSpecModel{
		Name: stringOrNull(a.Name), Labels: a.Labels, Annotations: a.Annotations, Project: stringOrNull(a.Project),
		Sources:     mapSlice(a.Sources, sourceFrom),
		Destination: &destinationModel{stringOrNull(a.Destination.Server), stringOrNull(a.Destination.Name), stringOrNull(a.Destination.Namespace)},
		Automated:   mapPointer(a.Automated, automatedFrom), SyncOptions: a.SyncOptions,
		Retry: mapPointer(a.Retry, func(r argocd.Retry) retryModel {
			return retryModel{types.Int64Value(r.Limit), stringOrNull(r.Duration), int64OrNull(r.Factor), stringOrNull(r.MaxDuration)}
		}),
		IgnoreDifferences: mapSlice(a.IgnoreDifferences, func(d argocd.IgnoreDifference) ignoreDifferenceModel {
			return ignoreDifferenceModel{ignoredFieldsFrom(d), stringOrNull(d.Namespace), stringOrNull(d.Name)}
		}),
	}
}
