package tfkube

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type anyObjectModel struct {
	engine.ObjectModel
	engine.IgnoreFieldsModel
	ruleModel
	Cluster            types.String      `tfsdk:"cluster"`
	YAML               types.String      `tfsdk:"yaml"`
	DefaultNamespace   types.String      `tfsdk:"default_namespace"`
	DeletionProtection types.Bool        `tfsdk:"deletion_protection"`
	Abandon            types.Bool        `tfsdk:"abandon_managed_resources"`
	DeleteContents     types.Bool        `tfsdk:"delete_contents"`
	APIVersion         types.String      `tfsdk:"api_version"`
	Kind               types.String      `tfsdk:"kind"`
	Namespace          types.String      `tfsdk:"namespace"`
	Name               types.String      `tfsdk:"name"`
	Values             map[string]string `tfsdk:"values"`
}

const guardedKinds = "Some kinds get more than a plain write, wait and delete, in whichever cluster and namespace they are:\n\n" +
	"- **ControlPlane.** The wait includes its connection secret, and an update does not undo an automatic upgrade. A plan that deletes it warns, " +
	"and the apply is refused while it holds managed resources or cannot be checked.\n" +
	"- **Application, ApplicationSet.** Each write asks Argo CD to refresh, and the wait is for the answer and the rollout. " +
	"A destroy keeps the workloads and runs no delete hook, unless the YAML has the finalizer `resources-finalizer.argocd.argoproj.io` " +
	"(for a set, in its template too) or `preserveResourcesOnDeletion: false`. The plan says which. " +
	"An update that makes a set drop an Application follows Argo CD's own default, which deletes its workloads.\n" +
	"- **GitRepo.** Fleet deletes its workloads with it unless it has `keepResources: true`. The plan warns if the YAML does not say, " +
	"and of a change to its paths or targets that can delete workloads.\n" +
	"- **Fleet's Cluster.** A destroy also waits for its namespace on the manager.\n" +
	"- **CustomResourceDefinition.** A destroy is refused while any object of its kind exists.\n" +
	"- **Namespace.** A plan that deletes it names what it holds. The apply is refused while that includes a ControlPlane, " +
	"a Crossplane claim, a managed resource whose external resource would be deleted, an Application, set or GitRepo that would delete " +
	"its workloads, or an object that this provider manages for another resource.\n\n" +
	"Before it refuses to delete a CRD or a Namespace, the provider gives the objects in the way 30 seconds, or `failure_grace`, " +
	"in case the same run is destroying them. " +
	"A kind that the provider may not list gets a warning, and any other failure to check is a refusal. " +
	"The provider recognizes its own objects by `metadata.managedFields`, so it misses one that has only a name, or was imported and never written. " +
	"Terraform shows none of these warnings for a replacement that `-replace` or a taint asks for, but the apply makes the same checks."

// AnyObjectResource is idp_object.
func AnyObjectResource() *engine.Definition[anyObjectModel] {
	yaml := tfschema.RequiredString("One object, as YAML or JSON of at most 3 MiB. A change of layout alone is no diff. "+
		"Changing its kind, namespace or name forces replacement. Secrets are refused. "+
		"If the text is not known until apply and then names another object, Terraform stops with \"inconsistent final plan\" "+
		"before this object is touched, as the plan did not show a replacement. Run apply again, which plans one.",
		func(text string) error {
			_, err := lifecycle.ParseManifest(text)
			return err
		})
	yaml.PlanModifiers = []planmodifier.String{sameManifest{}}
	return withMoves(engine.ForObject(engine.Definition[anyObjectModel]{
		Name: "object", Noun: "object",
		Description: "Any one Kubernetes object, in any named cluster. It plans before its cluster or its CRD exists, and an apply ends when it is " +
			"ready. If its namespace is missing, a create waits for another resource to make it, and fails once this run has created nothing for 30 " +
			"seconds, or for `failure_grace`.\n\n" + guardedKinds,
		Identity: []string{"cluster", "api_version", "kind", "namespace", "name"}, IDSeparator: ",", MutableIdentity: true,
		Volatile:         []string{"values"},
		OptionalIdentity: []string{"namespace"},
		Local:            []string{"deletion_protection", "abandon_managed_resources", "delete_contents"},
		ProtectedBy:      "deletion_protection",
		Timeout:          20 * time.Minute,
		Attributes: tfschema.Merged(ruleAttributes(), tfschema.Attributes{
			"cluster": tfschema.DefaultedString("Where the object is: "+tfschema.ClusterNames+" Changing it forces replacement.",
				clusters.Kubernetes, clusters.ValidateName),
			"default_namespace": tfschema.OptionalString("The namespace of the object if the YAML names none, and its kind has one. "+
				"A change that puts the object in another namespace forces replacement.", tfschema.IsDNSLabel),
			"yaml":          yaml,
			"ignore_fields": engine.IgnoreFieldsAttribute(),
			"deletion_protection": tfschema.DefaultedBool(
				"Refuse any plan that would destroy or replace the object. Turn it off in an apply of its own.", false),
			"abandon_managed_resources": abandonAttribute(),
			"delete_contents":           deleteContentsAttribute(),
			"wait_for": tfschema.DefaultedEnum("What a create or update waits for. `ready` follows the "+
				"[rule for the object's kind](../guides/readiness.md#look-up-the-rule-for-a-kind).",
				engine.WaitReady, engine.WaitReady, engine.WaitNone),
			"api_version": tfschema.StableComputedString("The object's API version."),
			"kind":        tfschema.StableComputedString("Its kind."),
			"namespace":   tfschema.StableComputedString("Its namespace, or null."),
			"name":        tfschema.StableComputedString("Its name."),
			"values": schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The `outputs`, as " +
				"of the last refresh at which each had a value. A value that is not a string is JSON."},
		}),
		Validate: func(a tfschema.Arguments) error {
			if a.StringValue("wait_for") == engine.WaitNone &&
				(a.Given("outputs") || a.Given("ready_when") || a.Given("failed_when") || a.Given("conditions")) {
				return errors.New(`outputs, conditions, ready_when and failed_when belong to a wait, and wait_for is "none": remove one or the other`)
			}
			return nil
		},
		Plan:           planAnyObject,
		CreatesCluster: planeDeclaredBy,
		MoveFrom:       moveToAnyObject, MovesWhole: true,
	}, engine.Object[anyObjectModel]{
		AnyKind:       true,
		NotInManifest: []string{"cluster", "ignore_fields", "conditions", "ready_when", "failed_when", "outputs"},
		Await:         awaitAnyObject,
		Export:        exportAnyObject,
		Consent:       anyObjectConsent,
	}))
}

// sameManifest keeps the text in state while the new text means the same.
type sameManifest struct{ tfschema.Undescribed }

func (sameManifest) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	before, errBefore := lifecycle.ParseManifest(req.StateValue.ValueString())
	after, errAfter := lifecycle.ParseManifest(req.PlanValue.ValueString())
	if errBefore == nil && errAfter == nil && lifecycle.Equal(before, after) {
		resp.PlanValue = req.StateValue
	}
}

func planAnyObject(ctx context.Context, op *engine.Operation, p *engine.Planning[anyObjectModel]) error {
	if err := op.Clusters.Transport(p.Planned.ClusterName()).Require(clusters.AnyKind, "An idp_object on the hub"); err != nil {
		return err
	}
	ref := kube.RefOf(p.Planned.ToObject(op))
	identified := p.Known("yaml") && (ref.Namespace != "" || p.Known("default_namespace"))
	if identified {
		if err := lifecycle.RequireNamespace(ref); err != nil {
			return err
		}
		for name, value := range map[string]string{"api_version": ref.APIVersion, "kind": ref.Kind, "namespace": ref.Namespace, "name": ref.Name} {
			p.Outputs[name] = tfschema.StringOrNull(value)
		}
	}
	switch prior := p.Prior; {
	case prior == nil:
	case prior.justMoved():
		return planMoved(ctx, op, p, identified)
	case !prior.Cluster.Equal(p.Planned.Cluster):
		p.ReplacedBy = "cluster" // The schema cannot say so, because a move may change it.
	case !identified:
	case !sameObject(kube.RefOf(prior.ToObject(op)), ref, prior.Ref == nil || !prior.Ref.Namespace.IsNull()):
		p.ReplacedBy = "yaml"
		if prior.YAML.Equal(p.Planned.YAML) {
			p.ReplacedBy = "default_namespace" // Terraform replaces only for an argument that has changed.
		}
	case prior.Ref != nil && prior.Ref.APIVersion.ValueString() != ref.APIVersion:
		p.UnknownOutputs = append(p.UnknownOutputs, "ref")
	}
	return nil
}

// sameObject holds across the versions of an API, and for a kind that has no namespace, across namespaces.
func sameObject(a, b kube.Ref, namespaced bool) bool {
	return a.GroupKind() == b.GroupKind() && a.Name == b.Name && (!namespaced || a.Namespace == b.Namespace)
}

// planeDeclaredBy is the cluster name of a ControlPlane in the provider's Space, and "" for any other object.
func planeDeclaredBy(op *engine.Operation, m *anyObjectModel) string {
	ref := kube.RefOf(m.ToObject(op))
	if ref.GroupKind() != kinds.ControlPlane.GroupKind() || op.Clusters.Canonical(m.ClusterName()) != op.Clusters.Canonical(clusters.Spaces) {
		return ""
	}
	return clusters.PlaneID{Group: ref.Namespace, Name: ref.Name}.String()
}

func (m *anyObjectModel) ClusterName() string { return m.Cluster.ValueString() }

func (m *anyObjectModel) IsProtected() bool { return m.DeletionProtection.ValueBool() }

func (m *anyObjectModel) ToObject(*engine.Operation) *kube.Object {
	if obj, err := lifecycle.ParseManifest(m.YAML.ValueString()); err == nil {
		if obj.GetNamespace() == "" && !(kube.Scopes{}).IsClusterScoped(kube.RefOf(obj).Type) {
			obj.SetNamespace(m.DefaultNamespace.ValueString())
		}
		return obj
	}
	// An import has only the identity so far. Any other text has been validated.
	return kube.Type{APIVersion: m.APIVersion.ValueString(), Kind: m.Kind.ValueString()}.Named(m.Namespace.ValueString(), m.Name.ValueString()).New()
}

func (m *anyObjectModel) FromObject(obj *kube.Object, importing bool) error {
	if kube.RefOf(obj).Type == kube.Secret {
		return lifecycle.ErrSecretManifest
	}
	if importing {
		obj = lifecycle.Declarable(obj)
	} else if written, err := lifecycle.ParseManifest(m.YAML.ValueString()); err == nil {
		obj = obj.DeepCopy()
		obj.SetNamespace(written.GetNamespace()) // One that default_namespace has added is no drift.
	}
	manifest, err := lifecycle.Manifest(obj)
	m.YAML = tfschema.StringOrNull(manifest)
	return err
}

func awaitAnyObject(ctx context.Context, op *engine.Operation, m *anyObjectModel, applied lifecycle.Applied) (readiness.Result, error) {
	target, err := m.applyTo(readiness.Target{})
	if err != nil {
		return readiness.Result{}, err
	}
	return op.Lifecycle.AwaitReady(ctx, applied, target)
}

func anyObjectConsent(m *anyObjectModel) lifecycle.Consent {
	return lifecycle.Consent{AbandonManagedResources: m.Abandon.ValueBool(), DeleteContents: m.DeleteContents.ValueBool()}
}

// exportAnyObject keeps a value that the object has lost, so that ill health does not ripple into dependents.
func exportAnyObject(_ context.Context, _ clusters.View, m *anyObjectModel, live *kube.Object) {
	m.Values = tfschema.Merged(m.Values)
	if target, err := m.applyTo(readiness.Target{}); err == nil {
		if values, verdict := readiness.Outputs(live, target.Outputs); verdict.State == readiness.Ready {
			m.Values = values
		}
	}
}
