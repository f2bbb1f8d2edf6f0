package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/objectplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Values of wait_for that several types share.
const (
	WaitNone       = "none"
	WaitReady      = "ready"
	WaitSynced     = "synced"
	WaitRegistered = "registered"
)

// mapping converts between a model and the one Kubernetes object that it stands for.
type mapping interface {
	// ClusterName is where the object is.
	ClusterName() string
	// ToObject returns the fields that the arguments ask for.
	ToObject(op *Operation) *kube.Object
	// FromObject sets the arguments from an object's fields. It is given the whole object on import,
	// and after drift only the fields that are declared.
	FromObject(obj *kube.Object, importing bool) error

	// IsProtected is true while deletion_protection is on. ObjectModel has the answer for a type without it.
	IsProtected() bool

	object() *ObjectModel
}

// modelPointer is a pointer to a model that has a mapping.
type modelPointer[M any] interface {
	*M
	mapping
}

// Object holds the steps in which a type that stands for one object differs from the default, which is
// the lifecycle.Guard of the object's kind. Each may be unset.
type Object[M any] struct {
	// AnyKind is set where the user chooses the kind.
	AnyKind bool
	// NotInManifest lists the arguments, other than local ones, that ToObject does not read. The manifest
	// is known at plan even if they are not.
	NotInManifest []string
	// Conform, AlsoCompare and OptionalKeys are those of lifecycle.Managed.
	Conform      func(declared, live *kube.Object)
	AlsoCompare  func(compared, live *kube.Object)
	OptionalKeys []string
	// Prepare runs before the write, and never during a plan. It may wait, and it may refuse.
	Prepare func(ctx context.Context, op *Operation, c Change[M]) (WriteHooks, error)
	// Await waits as wait_for asks. The default is the wait of the kind.
	Await func(ctx context.Context, op *Operation, m *M, applied lifecycle.Applied) (readiness.Result, error)
	// Export sets the type's own outputs, after a wait and on each refresh.
	Export func(ctx context.Context, view clusters.View, m *M, live *kube.Object)
	// Consent returns the arguments that let a deletion past the guard's check.
	Consent func(m *M) lifecycle.Consent
	// Delete follows that check, and returns once the object is gone.
	Delete func(ctx context.Context, op *Operation, m *M, live *kube.Object) error
}

// WriteHooks are the steps around one write. Each may be nil.
type WriteHooks struct {
	// Prerequisites are written before the object.
	Prerequisites lifecycle.Prerequisites
	// AddSecrets adds the values, and the marks about them, that are in no manifest and no dry run.
	AddSecrets func(desired *kube.Object)
	// AfterWrite runs between the write and the wait.
	AfterWrite func(ctx context.Context, applied lifecycle.Applied) error
}

// ObjectModel is embedded by the model of each type that stands for one object.
type ObjectModel struct {
	Base
	MovedState
	ManagedBy         types.String `tfsdk:"managed_by"`
	TrackedBy         types.String `tfsdk:"tracked_by"`
	UID               types.String `tfsdk:"uid"`
	Ref               *RefModel    `tfsdk:"ref"`
	Manifest          types.String `tfsdk:"manifest"`
	Sensitive         types.Bool   `tfsdk:"sensitive"`
	SensitiveManifest types.String `tfsdk:"sensitive_manifest"`
	WaitFor           types.String `tfsdk:"wait_for"`
}

func (o *ObjectModel) object() *ObjectModel { return o } //nolint:unused // Models in other packages get it by embedding.

// IsProtected is false, unless the model that embeds this one has its own.
func (*ObjectModel) IsProtected() bool { return false }

// Waits reports whether a create or an update waits for the object.
func (o *ObjectModel) Waits() bool { return o.WaitFor.ValueString() != WaitNone }

// RequestUpdate makes the next plan an update. FromObject calls it for drift in a field that no argument holds.
func (o *ObjectModel) RequestUpdate() { o.Settled = types.BoolValue(false) }

// AwaitReady is the default Await. It waits as the object's kind requires.
func AwaitReady[M any](ctx context.Context, op *Operation, _ *M, applied lifecycle.Applied) (readiness.Result, error) {
	return op.Lifecycle.AwaitReady(ctx, applied, readiness.Target{})
}

// AwaitNothing is the Await for a kind that is usable as soon as it is written.
func AwaitNothing[M any](_ context.Context, op *Operation, _ *M, _ lifecycle.Applied) (readiness.Result, error) {
	return readiness.Result{View: op.Clusters.Snapshot()}, nil
}

// MetadataOf returns the labels and annotations for FromObject. An import leaves out those that tools keep for themselves.
func MetadataOf(obj *kube.Object, importing bool) (labels, annotations map[string]string) {
	if importing {
		return lifecycle.UserMetadata(obj.GetLabels()), lifecycle.UserMetadata(obj.GetAnnotations())
	}
	return obj.GetLabels(), obj.GetAnnotations()
}

// objectResource is the lifecycle of a type that stands for one object.
type objectResource[M any, P modelPointer[M]] struct{ Object[M] }

// ForObject completes a definition that has a schema, and perhaps a Plan, with the lifecycle of one object.
func ForObject[M any, P modelPointer[M]](d Definition[M], steps Object[M]) *Definition[M] {
	r := objectResource[M, P]{steps}
	if r.Await == nil {
		r.Await = AwaitReady[M]
	}
	if r.Consent == nil {
		r.Consent = func(*M) lifecycle.Consent { return lifecycle.Consent{} }
	}
	d.Attributes = tfschema.Merged(tfschema.Attributes{
		"managed_by":     ManagedByAttribute(),
		"tracked_by":     TrackedByAttribute("the object"),
		"inherited_from": InheritedFromAttribute(),
		"uid":            tfschema.StableComputedString("The object's UID."),
		"manifest": tfschema.ComputedString("The fields that this resource sets, as YAML for a file in Git. " +
			"With `deletion_protection` it also tells Argo CD never to prune the object. Null with `sensitive = true`."),
		"sensitive": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Export `sensitive_manifest` in place of `manifest`. Set it if an argument holds a sensitive value: Terraform does " +
				"not tell a provider which values are sensitive, so a plan would print that value in `manifest`. State holds it either way. Off by default.",
		},
		"sensitive_manifest": tfschema.Sensitive(tfschema.ComputedString("With `sensitive = true`, the manifest. Null otherwise.")),
		"ref": schema.ObjectAttribute{
			Computed: true, AttributeTypes: RefType, PlanModifiers: []planmodifier.Object{objectplanmodifier.UseStateForUnknown()},
			MarkdownDescription: "Identifies this object, for the `ref` of a target of `idp_readiness_gate`. " +
				"Its `spec_version` rises with each update that changes more than labels and annotations, which makes that gate run again.",
		},
	}, d.Attributes)
	d.Volatile = append(d.Volatile, "tracked_by")
	ownPlanDestroy := d.PlanDestroy
	d.PlanDestroy = func(ctx context.Context, op *Operation, m *M) error {
		o := P(m).object()
		PlanRemoval(op, r.managed(op, m).Ref().String(), o.ManagedBy, o.TrackedBy)
		op.Lifecycle.PreviewRemoval(ctx, r.managed(op, m), r.Consent(m))
		if InGit(o.ManagedBy) {
			return nil
		}
		if err := op.Lifecycle.PlanDeletion(r.managed(op, m).Ref()); err != nil || ownPlanDestroy == nil {
			return err
		}
		return ownPlanDestroy(ctx, op, m)
	}
	d.notInManifest = steps.NotInManifest
	d.Needs = func(m *M) []string { return []string{P(m).ClusterName()} }
	d.Write = r.write
	d.Refresh = r.refresh
	d.Destroy = r.destroy
	d.Protect = func(ctx context.Context, op *Operation, m *M) error {
		return op.Lifecycle.UpdateShield(ctx, r.managed(op, m))
	}
	ownPlan := d.Plan
	d.Plan = func(ctx context.Context, op *Operation, p *Planning[M]) error {
		if ownPlan != nil {
			if err := ownPlan(ctx, op, p); err != nil {
				return err
			}
		}
		return r.plan(ctx, op, p)
	}
	return &d
}
