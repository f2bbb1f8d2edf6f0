package engine

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// RefModel is the ref attribute: one very object, with its UID.
type RefModel struct {
	Cluster    types.String `tfsdk:"cluster"`
	APIVersion types.String `tfsdk:"api_version"`
	Kind       types.String `tfsdk:"kind"`
	Namespace  types.String `tfsdk:"namespace"`
	Name       types.String `tfsdk:"name"`
	UID        types.String `tfsdk:"uid"`
	// SpecVersion is null until the first update of the spec, so state from before it existed plans no change.
	SpecVersion types.Int64 `tfsdk:"spec_version"`
}

// RefType is the type of a ref attribute.
var RefType = map[string]attr.Type{
	"cluster": types.StringType, "api_version": types.StringType, "kind": types.StringType,
	"namespace": types.StringType, "name": types.StringType, "uid": types.StringType, "spec_version": types.Int64Type,
}

// RefTo refers to obj in cluster.
func RefTo(cluster string, obj *kube.Object) *RefModel {
	return &RefModel{
		Cluster:    tfschema.StringOrNull(cluster),
		APIVersion: tfschema.StringOrNull(obj.GetAPIVersion()),
		Kind:       tfschema.StringOrNull(obj.GetKind()),
		Namespace:  tfschema.StringOrNull(obj.GetNamespace()),
		Name:       tfschema.StringOrNull(obj.GetName()),
		UID:        tfschema.StringOrNull(string(obj.GetUID())),
	}
}

// AsTarget is ready when the object is, and fails for a successor of the same name.
func (m RefModel) AsTarget() readiness.Target {
	kind := kube.Type{APIVersion: m.APIVersion.ValueString(), Kind: m.Kind.ValueString()}
	return readiness.Target{
		Ref: clusters.Ref{Cluster: m.Cluster.ValueString(), Ref: kind.Named(m.Namespace.ValueString(), m.Name.ValueString())},
		UID: k8stypes.UID(m.UID.ValueString()),
	}
}
