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

// ApplicationSetResource defines idp_argocd_application_set.
func ApplicationSetResource() *engine.Definition[applicationSetModel] {
	template := tfschema.SingleBlock(
		"The Application to make for each set of parameters. Its strings may hold parameters such as `{{nameNormalized}}` and `{{server}}`. Required.",
		tfschema.Merged(applicationSpecAttributes("With that one, an Application that the set drops takes its workloads along, "+
			"whatever `preserve_resources_on_deletion` says. A destroy still follows that argument."), tfschema.Attributes{
			"name":        tfschema.OptionalString("Its name, which must differ for each Application. Required, unless a generator's own template has it."),
			"labels":      tfschema.StringMap("Its labels."),
			"annotations": tfschema.StringMap("Its annotations."),
		}), objectvalidator.IsRequired())
	template.Blocks = applicationSpecBlocks()
	rollingSync := tfschema.SingleBlock("Sync the Applications step by step, each step once the one before is healthy. The set then starts "+
		"every sync itself. The ApplicationSet controller needs `--enable-progressive-syncs`.", nil, tfschema.Requires("step"))
	rollingSync.Blocks = tfschema.Blocks{"step": tfschema.ListBlock("The steps, in order. Give at least one.", 0, tfschema.Attributes{
		"selector": tfschema.OptionalString("A selector on the labels of the generated Applications, such as `env=prod`. "+
			"Defaults to all of them.", argocd.CheckStepSelector),
		"max_update": tfschema.OptionalString("How many of them sync at a time: a number, or a percentage such as `25%`. "+
			"Defaults to all.", argocd.CheckMaxUpdate),
	}, nil)}
	return engine.ForObject(engine.Definition[applicationSetModel]{
		Name: "argocd_application_set", Noun: "ApplicationSet",
		Description: "An Argo CD ApplicationSet that makes Applications from a template: for each registered cluster that it selects, " +
			"or from any other generators. An apply ends when all of them are Synced and Healthy.",
		Identity: []string{"namespace", "name"}, Qualified: true, MutableIdentity: true,
		MoveFrom: engine.MovesFromKind(kinds.ApplicationSet, "namespace"),
		Timeout:  20 * time.Minute,
		Attributes: tfschema.Attributes{
			"name":       tfschema.ForcesReplacement(tfschema.RequiredString("The ApplicationSet's name.", tfschema.IsObjectName)),
			"namespace":  namespaceAttribute(),
			"finalizers": tfschema.StringList("Finalizers of the ApplicationSet itself."),
			"generators": tfschema.OptionalYAML("A YAML list of any of Argo CD's generators, such as `list`, `git`, `matrix` and `merge`, "+
				"in place of `cluster_generator` blocks.", checkGenerators),
			"template_patch": tfschema.OptionalString("A Go template whose result is laid over each Application, for fields that are " +
				"not strings or are not always there."),
			"extra":       tfschema.ExtraAttribute("the set's `spec`", "ignoreApplicationDifferences"),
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
				argocd.SetPolicies...),
			"min_applications": tfschema.OptionalInt(
				"How many Applications a wait needs. Defaults to none, so that clusters can be registered afterwards.", 0),
			"wait_for": tfschema.DefaultedEnum(
				"What a create or update waits for. `synced` covers every generated Application.",
				engine.WaitSynced, engine.WaitSynced, engine.WaitNone),
		},
		Blocks: tfschema.Blocks{
			"template":     template,
			"rolling_sync": rollingSync,
			"cluster_generator": tfschema.ListBlock("Which clusters get an Application. Give at least one, or `generators`.", 0, tfschema.Attributes{
				"selector": tfschema.OptionalString(
					"A label selector on the cluster Secrets, such as `environment=prod`. Without one, every cluster matches, the hub included.",
					tfschema.IsManifestSelector),
				"values": tfschema.StringMap("More parameters, as `{{values.<key>}}`."),
			}, nil),
		},
		Validate:      validateApplicationSet,
		ValidateModel: func(m *applicationSetModel) error { return m.set().Check() },
		Plan:          planApplicationSet,
		PlanDestroy:   planApplicationSetDestroy,
	}, engine.Object[applicationSetModel]{
		NotInManifest: []string{"min_applications"},
		Conform:       argocd.Conform,
		AlsoCompare:   argocd.CompareOverrides,
		Await:         awaitApplicationSet,
		Delete:        deleteApplicationSet,
	})
}

func checkGenerators(generators []any) error {
	for i, item := range generators {
		if generator, _ := item.(kube.Fields); len(generator) == 0 {
			return fmt.Errorf("item %d is not a generator: each is a map with one key for its kind, such as clusters, list or git", i+1)
		}
	}
	return nil
}

func validateApplicationSet(a tfschema.Arguments) error {
	if err := a.ExactlyOneOf("cluster_generator", "generators"); err != nil {
		return err
	}
	template, _ := a["template"].(types.Object)
	// Other generators and the patch can fill in what the template lacks.
	if template.IsNull() || template.IsUnknown() || !a.Absent("generators") || !a.Absent("template_patch") {
		return nil
	}
	members := tfschema.Arguments(template.Attributes())
	if err := cmp.Or(members.Require("name"), requireSourceAndDestination(members)); err != nil {
		return fmt.Errorf("in the template block: %w", err)
	}
	return nil
}

func planApplicationSet(_ context.Context, op *engine.Operation, p *engine.Planning[applicationSetModel]) error {
	if err := planNamespace(op, p, func(m *applicationSetModel) (types.String, engine.MovedState) { return m.Namespace, m.MovedState }); err != nil {
		return err
	}
	if change := restrictedChange(p); change != "" {
		if err := hubOf(op).Transport().Require(argocd.AnySetUpdate, change); err != nil {
			return err
		}
	}
	warnIfDropsAreUnknown(op, p)
	// An imported set may hold such text on purpose, for a tool that reads the Applications.
	if p.Known("go_template") && (p.Prior == nil || p.Prior.set().CheckSyntax() == nil) {
		return p.Planned.set().CheckSyntax()
	}
	return nil
}

// restrictedChange names a part of the plan that needs argocd.AnySetUpdate, or is "".
func restrictedChange(p *engine.Planning[applicationSetModel]) string {
	set := p.Planned.set()
	if p.Changed && strings.Contains(set.Template.Project, "{{") {
		return "A template whose project is a parameter"
	}
	if p.Prior == nil || p.Replaces() || !p.Known("labels", "annotations") {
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

func awaitApplicationSet(
	ctx context.Context, op *engine.Operation, m *applicationSetModel, applied lifecycle.Applied,
) (readiness.Result, error) {
	return hubOf(op).AwaitApplicationSet(ctx, applied, int(m.MinApplications.ValueInt64()))
}

func deleteApplicationSet(ctx context.Context, op *engine.Operation, m *applicationSetModel, live *kube.Object) error {
	return hubOf(op).ApplicationSetDeleter(!m.PreserveResources.ValueBool())(ctx, clusters.ArgoCD, live)
}
