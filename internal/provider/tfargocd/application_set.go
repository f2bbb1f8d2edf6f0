package tfargocd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type applicationSetModel struct {
	engine.ObjectModel
	Name              types.String          `tfsdk:"name"`
	Labels            map[string]string     `tfsdk:"labels"`
	Annotations       map[string]string     `tfsdk:"annotations"`
	GoTemplate        types.Bool            `tfsdk:"go_template"`
	GoTemplateOptions []string              `tfsdk:"go_template_options"`
	Generators        []generatorModel      `tfsdk:"cluster_generator"`
	Template          *applicationSpecModel `tfsdk:"template"`
	PreserveResources types.Bool            `tfsdk:"preserve_resources_on_deletion"`
	ApplicationsSync  types.String          `tfsdk:"applications_sync"`
	MinApplications   types.Int64           `tfsdk:"min_applications"`
}

type generatorModel struct {
	Selector types.String      `tfsdk:"selector"`
	Values   map[string]string `tfsdk:"values"`
}

// ApplicationSetResource defines idp_argocd_application_set.
func ApplicationSetResource() *engine.Definition[applicationSetModel] {
	template := tfschema.SingleBlock(
		"The Application to make for each cluster. Its strings may hold parameters such as `{{nameNormalized}}` and `{{server}}`. Required.",
		tfschema.Merged(applicationSpecAttributes(), tfschema.Attributes{
			"name":        tfschema.RequiredString("Its name, which must differ for each cluster."),
			"labels":      tfschema.StringMap("Its labels."),
			"annotations": tfschema.StringMap("Its annotations."),
		}), objectvalidator.IsRequired(), tfschema.Requires("source", "destination"))
	template.Blocks = applicationSpecBlocks(false)
	return engine.ForObject(engine.Definition[applicationSetModel]{
		Name: "argocd_application_set", Noun: "ApplicationSet",
		Description: "An Argo CD ApplicationSet that makes an Application for each registered cluster that it selects.",
		Identity:    []string{"name"},
		MoveFrom:    engine.MovesFromKind(kinds.ApplicationSet, ""),
		Timeout:     20 * time.Minute,
		Attributes: tfschema.Attributes{
			"name": tfschema.ForcesReplacement(tfschema.RequiredString(
				"The ApplicationSet's name, in Argo CD's namespace.", tfschema.IsObjectName)),
			"labels":      tfschema.LabelsAttribute("Labels of the ApplicationSet."),
			"annotations": tfschema.AnnotationsAttribute("Annotations of the ApplicationSet."),
			"go_template": tfschema.DefaultedBool(
				"Read parameters as Go templates, `{{.name}}`, and not as `{{name}}`.", false),
			"go_template_options": tfschema.StringList("Such as `missingkey=error`."),
			"preserve_resources_on_deletion": tfschema.DefaultedBool(
				"Keep the workloads when a generated Application goes, because its cluster is no longer selected or this resource is destroyed. "+
					"When this resource drops an Application, no delete hook runs either. With `false`, the plan names the Applications "+
					"whose workloads would go.",
				true),
			"applications_sync": tfschema.OptionalEnum(
				"What the set may do to its Applications. Defaults to the controller's policy. A controller that has been given a "+
					"policy ignores this, unless it allows overrides.",
				"create-only", "create-update", "create-delete", "sync"),
			"min_applications": tfschema.OptionalInt(
				"How many Applications a wait needs. Defaults to none, so that clusters can be registered afterwards.", 0),
			"wait_for": tfschema.DefaultedEnum(
				"What a create or update waits for. `synced` covers every generated Application.",
				engine.WaitSynced, engine.WaitSynced, engine.WaitNone),
		},
		Blocks: tfschema.Blocks{
			"template": template,
			"cluster_generator": tfschema.ListBlock("Which clusters get an Application. Give at least one.", 1, tfschema.Attributes{
				"selector": tfschema.OptionalString(
					"A label selector on the cluster Secrets, such as `environment=prod`. Without one, every cluster matches, the hub included.",
					tfschema.IsManifestSelector),
				"values": tfschema.StringMap("More parameters, as `{{values.<key>}}`."),
			}, nil),
		},
		Plan:        planApplicationSet,
		PlanDestroy: planApplicationSetDestroy,
	}, engine.Object[applicationSetModel]{
		NotInManifest: []string{"min_applications"},
		Conform:       argocd.Conform,
		Await:         awaitApplicationSet,
		Delete:        deleteApplicationSet,
	})
}

func planApplicationSet(_ context.Context, op *engine.Operation, p *engine.Planning[applicationSetModel]) error {
	if change := restrictedChange(p); change != "" {
		if err := hubOf(op).Transport().Require(argocd.AnySetUpdate, change); err != nil {
			return err
		}
	}
	warnIfDropsAreUnknown(op, p)
	if !p.Known("go_template") {
		return nil
	}
	return p.Planned.set().CheckSyntax()
}

// restrictedChange names a part of the plan that needs argocd.AnySetUpdate, or is "".
func restrictedChange(p *engine.Planning[applicationSetModel]) string {
	set := p.Planned.set()
	if strings.Contains(set.Template.Project, "{{") {
		return "A template whose project is a parameter"
	}
	if p.Prior == nil || !p.Prior.Name.Equal(p.Planned.Name) || !p.Known("labels", "annotations") {
		return ""
	}
	if key := cmp.Or(droppedKey(p.Prior.Labels, set.Labels), droppedKey(p.Prior.Annotations, set.Annotations)); key != "" {
		return fmt.Sprintf("Removing %q from an ApplicationSet's labels or annotations", key)
	}
	return ""
}

func droppedKey(before, after map[string]string) string {
	for key := range before {
		if _, kept := after[key]; !kept {
			return key
		}
	}
	return ""
}

func (*applicationSetModel) ClusterName() string { return clusters.ArgoCD }

func (m *applicationSetModel) set() argocd.ApplicationSet {
	return argocd.ApplicationSet{
		Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		GoTemplate: m.GoTemplate.ValueBool(), GoTemplateOptions: m.GoTemplateOptions,
		Generators: kube.MapSlice(m.Generators, func(g generatorModel) argocd.Generator {
			return argocd.Generator{Selector: g.Selector.ValueString(), Values: g.Values}
		}),
		Template: cmp.Or(m.Template, &applicationSpecModel{}).application(),
		SetSyncPolicy: argocd.SetSyncPolicy{
			PreserveResources: m.PreserveResources.ValueBool(),
			ApplicationsSync:  m.ApplicationsSync.ValueString(),
		},
	}
}

func (m *applicationSetModel) ToObject(op *engine.Operation) *kube.Object {
	return m.set().Object(op.Clusters.HubNamespace())
}

func (m *applicationSetModel) FromObject(obj *kube.Object, importing bool) error {
	set, err := argocd.ReadApplicationSet(obj)
	// A generator that the model cannot hold fails only an import. On a refresh it is left out of the model,
	// so the plan shows an update that restores the declared generators.
	if importing && err != nil {
		return err
	}
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.GoTemplate = types.BoolValue(set.GoTemplate)
	m.GoTemplateOptions = set.GoTemplateOptions
	m.Generators = kube.MapSlice(set.Generators, func(g argocd.Generator) generatorModel {
		return generatorModel{tfschema.StringOrNull(g.Selector), g.Values}
	})
	m.Template = new(applicationSpecFrom(set.Template))
	m.PreserveResources = types.BoolValue(set.PreserveResources)
	m.ApplicationsSync = tfschema.StringOrNull(set.ApplicationsSync)
	return nil
}

func awaitApplicationSet(
	ctx context.Context, op *engine.Operation, m *applicationSetModel, applied lifecycle.Applied,
) (readiness.Result, error) {
	return hubOf(op).AwaitApplicationSet(ctx, applied, int(m.MinApplications.ValueInt64()))
}

func deleteApplicationSet(ctx context.Context, op *engine.Operation, m *applicationSetModel, live *kube.Object) error {
	return hubOf(op).ApplicationSetDeleter(!m.PreserveResources.ValueBool())(ctx, clusters.ArgoCD, live)
}
