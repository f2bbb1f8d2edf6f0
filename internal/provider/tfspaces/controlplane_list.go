package tfspaces

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// planeQueryModel is what `terraform query` and the data source both take.
type planeQueryModel struct {
	Group    types.String `tfsdk:"group"`
	Selector types.String `tfsdk:"selector"`
}

var (
	groupFilter    = tfschema.OptionalString("Only this group. Defaults to all.", tfschema.IsDNSLabel)
	selectorFilter = tfschema.OptionalString("A label selector, such as `environment=prod`. Defaults to all.", tfschema.IsSelector)
)

func (m planeQueryModel) find(ctx context.Context, registry *clusters.Registry, diags *diag.Diagnostics) []*kube.Object {
	planes, err := spaces.List(ctx, registry.Snapshot(), m.Group.ValueString(), m.Selector.ValueString())
	if err != nil {
		diags.Append(engine.Failure{Summary: "Cannot list control planes"}.Diagnostic(err))
	}
	return planes
}

// ControlPlaneQuery defines how `terraform query` lists control planes.
func ControlPlaneQuery() engine.Query {
	return engine.Query{
		Schema: listschema.Schema{
			MarkdownDescription: "Finds control planes for `terraform query`, which can write their import blocks and configuration. " +
				"Needs Terraform 1.14.",
			Attributes: map[string]listschema.Attribute{"group": groupFilter, "selector": selectorFilter},
		},
		Find: func(ctx context.Context, op *engine.Operation, config tfsdk.Config) []engine.Match {
			var query planeQueryModel
			if !config.Raw.IsNull() {
				op.Diags.Append(config.Get(ctx, &query)...)
			}
			return kube.MapSlice(query.find(ctx, op.Clusters, op.Diags), func(plane *kube.Object) engine.Match {
				return engine.Match{Object: plane, Identity: map[string]string{"group": plane.GetNamespace(), "name": plane.GetName()}}
			})
		},
	}
}
