package tfargocd

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type applicationSetModel struct {
	engine.ObjectModel
	Name              types.String          `tfsdk:"name"`
	Namespace         types.String          `tfsdk:"namespace"`
	Finalizers        []string              `tfsdk:"finalizers"`
	Labels            map[string]string     `tfsdk:"labels"`
	Annotations       map[string]string     `tfsdk:"annotations"`
	GoTemplate        types.Bool            `tfsdk:"go_template"`
	GoTemplateOptions []string              `tfsdk:"go_template_options"`
	ClusterGenerators []generatorModel      `tfsdk:"cluster_generator"`
	Generators        types.String          `tfsdk:"generators"`
	RollingSync       *rollingSyncModel     `tfsdk:"rolling_sync"`
	TemplatePatch     types.String          `tfsdk:"template_patch"`
	Extra             types.String          `tfsdk:"extra"`
	Template          *applicationSpecModel `tfsdk:"template"`
	PreserveResources types.Bool            `tfsdk:"preserve_resources_on_deletion"`
	ApplicationsSync  types.String          `tfsdk:"applications_sync"`
	MinApplications   types.Int64           `tfsdk:"min_applications"`
}

type generatorModel struct {
	Selector types.String      `tfsdk:"selector"`
	Values   map[string]string `tfsdk:"values"`
}

type rollingSyncModel struct {
	Steps []stepModel `tfsdk:"step"`
}

type stepModel struct {
	Selector  types.String `tfsdk:"selector"`
	MaxUpdate types.String `tfsdk:"max_update"`
}

func (*applicationSetModel) ClusterName() string { return clusters.ArgoCD }

func (m *applicationSetModel) set() argocd.ApplicationSet {
	return argocd.ApplicationSet{
		Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		GoTemplate: m.GoTemplate.ValueBool(), GoTemplateOptions: m.GoTemplateOptions,
		ClusterGenerators: kube.MapSlice(m.ClusterGenerators, func(g generatorModel) argocd.Generator {
			return argocd.Generator{Selector: g.Selector.ValueString(), Values: g.Values}
		}),
		Generators: tfschema.FromYAML[[]any](m.Generators),
		Rollout: kube.MapSlice(cmp.Or(m.RollingSync, &rollingSyncModel{}).Steps, func(step stepModel) argocd.RolloutStep {
			return argocd.RolloutStep{Selector: step.Selector.ValueString(), MaxUpdate: step.MaxUpdate.ValueString()}
		}),
		TemplatePatch: m.TemplatePatch.ValueString(), Finalizers: m.Finalizers, Extra: tfschema.ExtraOf(m.Extra),
		Template: cmp.Or(m.Template, &applicationSpecModel{}).application(),
		SetSyncPolicy: argocd.SetSyncPolicy{
			PreserveResources: m.PreserveResources.ValueBool(),
			ApplicationsSync:  m.ApplicationsSync.ValueString(),
		},
	}
}

func (m *applicationSetModel) ToObject(op *engine.Operation) *kube.Object {
	return m.set().Object(namespaceOf(op, m.Namespace))
}

func (m *applicationSetModel) FromObject(obj *kube.Object, importing bool) error {
	set := argocd.SplitApplicationSet(obj, m.set())
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.GoTemplate = types.BoolValue(set.GoTemplate)
	m.GoTemplateOptions = set.GoTemplateOptions
	m.Finalizers = set.Finalizers
	m.Generators = tfschema.ToYAML(set.Generators)
	m.TemplatePatch = tfschema.StringOrNull(set.TemplatePatch)
	m.Extra = tfschema.ExtraText(set.Extra)
	m.RollingSync = nil
	if set.Rollout != nil {
		m.RollingSync = &rollingSyncModel{kube.MapSlice(set.Rollout, func(step argocd.RolloutStep) stepModel {
			return stepModel{tfschema.StringOrNull(step.Selector), tfschema.StringOrNull(step.MaxUpdate)}
		})}
	}
	m.ClusterGenerators = kube.MapSlice(set.ClusterGenerators, func(g argocd.Generator) generatorModel {
		return generatorModel{tfschema.StringOrNull(g.Selector), g.Values}
	})
	m.Template = new(applicationSpecFrom(set.Template))
	m.PreserveResources = types.BoolValue(set.PreserveResources)
	m.ApplicationsSync = tfschema.StringOrNull(set.ApplicationsSync)
	return nil
}
