package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/objectplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Values of wait_for that several types share.
const (
	waitNone   = "none"
	waitReady  = "ready"
	waitSynced = "synced"
)

// mapping is how the model of a resource that stands for one Kubernetes object relates to that object.
// objectModel supplies the second group of methods for types that need nothing special.
type mapping interface {
	object() *objectModel
	ClusterName() string
	// ToObject returns the fields that the arguments ask for.
	ToObject(op *operation) *kube.Object
	// FromObject sets the arguments from an object's fields. It is given the whole object on import,
	// and after drift only the fields that are declared.
	FromObject(obj *kube.Object, importing bool) error
	// await waits for the object as wait_for asks.
	await(ctx context.Context, op *operation, live *kube.Object) error

	// prepare checks a write, and returns what to do around it. prior is nil for a create.
	// A plan calls it too, for the dry run, which any error from it skips.
	prepare(ctx context.Context, op *operation, prior, config mapping) (writeHooks, error)
	// isOfAnyKind is true where the user chooses the kind. Its CRD may then go, and an import cannot
	// tell the user's fields from those of a controller.
	isOfAnyKind() bool
	// export sets the type's own outputs.
	export(ctx context.Context, op *operation, live *kube.Object)
	remove(ctx context.Context, op *operation, cluster string, live *kube.Object) error
}

// writeHooks may each be nil.
type writeHooks struct {
	// adjust edits what is about to be written. live is nil for a new object.
	adjust func(desired, live *kube.Object)
	// then runs between the write and the wait.
	then func(written *kube.Object) error
}

// modelPointer is a pointer to a model that has a mapping.
type modelPointer[M any] interface {
	*M
	mapping
}

// objectModel is the part of a model that every such resource has.
type objectModel struct {
	base
	movedState
	ManagedBy types.String `tfsdk:"managed_by"`
	TrackedBy types.String `tfsdk:"tracked_by"`
	UID       types.String `tfsdk:"uid"`
	Ref       *refModel    `tfsdk:"ref"`
	Manifest  types.String `tfsdk:"manifest"`
	WaitFor   types.String `tfsdk:"wait_for"`
	// needsRepair is set by absorb for drift in a field that no argument holds.
	needsRepair bool
}

func (o *objectModel) object() *objectModel                           { return o }
func (o *objectModel) objectUID() k8stypes.UID                        { return k8stypes.UID(o.UID.ValueString()) }
func (*objectModel) export(context.Context, *operation, *kube.Object) {}

func (*objectModel) isOfAnyKind() bool { return false }

func (o *objectModel) waits() bool { return o.WaitFor.ValueString() != waitNone }

func (*objectModel) prepare(context.Context, *operation, mapping, mapping) (writeHooks, error) {
	return writeHooks{}, nil
}

func (*objectModel) remove(ctx context.Context, op *operation, cluster string, live *kube.Object) error {
	return op.Delete(ctx, clusters.RefOf(cluster, live), live.GetUID())
}

// errNoDryRun is for prepare, where the object cannot be made without waiting.
var errNoDryRun = errors.New("no dry run")

// awaitBuiltIn waits for the verdict of a plain gate on the object.
func awaitBuiltIn(ctx context.Context, op *operation, cluster string, live *kube.Object) error {
	_, err := op.Until(ctx, readiness.Target{Ref: clusters.RefOf(cluster, live), UID: live.GetUID()}.Check)
	return err
}

// metadataOf is for absorb.
func metadataOf(obj *kube.Object, importing bool) (labels, annotations map[string]string) {
	if importing {
		return lifecycle.UserMetadata(obj.GetLabels()), lifecycle.UserMetadata(obj.GetAnnotations())
	}
	return obj.GetLabels(), obj.GetAnnotations()
}

type refModel struct {
	Cluster    types.String `tfsdk:"cluster"`
	APIVersion types.String `tfsdk:"api_version"`
	Kind       types.String `tfsdk:"kind"`
	Namespace  types.String `tfsdk:"namespace"`
	Name       types.String `tfsdk:"name"`
	UID        types.String `tfsdk:"uid"`
}

var refType = map[string]attr.Type{
	"cluster": types.StringType, "api_version": types.StringType, "kind": types.StringType,
	"namespace": types.StringType, "name": types.StringType, "uid": types.StringType,
}

func refTo(cluster string, obj *kube.Object) *refModel {
	return &refModel{stringOrNull(cluster), stringOrNull(obj.GetAPIVersion()), stringOrNull(obj.GetKind()), stringOrNull(obj.GetNamespace()), stringOrNull(obj.GetName()), stringOrNull(string(obj.GetUID()))}
}

func (m refModel) target() readiness.Target {
	kind := kube.Type{APIVersion: m.APIVersion.ValueString(), Kind: m.Kind.ValueString()}
	return readiness.Target{
		Ref: clusters.Ref{Cluster: m.Cluster.ValueString(), Ref: kind.Named(m.Namespace.ValueString(), m.Name.ValueString())},
		UID: k8stypes.UID(m.UID.ValueString()),
	}
}

// forObject completes a definition that has only a schema with the lifecycle of one object.
func forObject[M any, P modelPointer[M]](d definition[M]) *definition[M] {
	d.attributes = merged(attributes{
		"managed_by":     managedByAttribute(),
		"tracked_by":     trackedByAttribute("the object"),
		"inherited_from": inheritedFromAttribute(),
		"uid":            stableComputedString("The object's UID."),
		"manifest":       computedString("The declared fields as YAML, fit to commit to Git. A plan shows it even if an argument was marked sensitive."),
		"ref": schema.ObjectAttribute{
			Computed: true, AttributeTypes: refType, PlanModifiers: []planmodifier.Object{objectplanmodifier.UseStateForUnknown()},
			MarkdownDescription: "This very object, for the `ref` of a gate's target.",
		},
	}, d.attributes)
	d.volatile = append(d.volatile, "tracked_by")
	d.needs = func(m *M) []string { return []string{P(m).ClusterName()} }
	d.apply, d.refresh, d.destroy = applyObject[M, P], refreshObject[M, P], destroyObject[M, P]
	own := d.plan
	d.plan = func(ctx context.Context, op *operation, p *planning[M]) error {
		if own != nil {
			if err := own(ctx, op, p); err != nil {
				return err
			}
		}
		return planObject[M, P](ctx, op, p, d.writesProtection)
	}
	return &d
}
