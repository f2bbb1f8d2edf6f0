package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// planeQueryModel is what `terraform query` and the data source both take.
type planeQueryModel struct {
	Group    types.String `tfsdk:"group"`
	Selector types.String `tfsdk:"selector"`
}

var (
	groupFilter    = optionalString("Only this group. Defaults to all.", isDNSLabel)
	selectorFilter = optionalString("A label selector, such as `environment=prod`. Defaults to all.", isSelector)
)

func (m planeQueryModel) find(ctx context.Context, s *session, diags *diag.Diagnostics) []*kube.Object {
	planes, err := spaces.List(ctx, s.clusters.Snapshot(), m.Group.ValueString(), m.Selector.ValueString())
	if err != nil {
		diags.Append(failure{summary: "Cannot list control planes"}.diagnostic(err))
	}
	return planes
}

// controlPlaneList serves `terraform query` for one of the type's names.
type controlPlaneList struct {
	*managedResource[controlPlaneModel]
}

func controlPlaneLists() []func() list.ListResource {
	d := controlPlaneResource()
	return mapSlice(d.typeNames(), func(name string) func() list.ListResource {
		return func() list.ListResource {
			return controlPlaneList{&managedResource[controlPlaneModel]{definition: d, typeName: name}}
		}
	})
}

func (controlPlaneList) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = listschema.Schema{
		MarkdownDescription: "Finds control planes for `terraform query`, which can write their import blocks and configuration. Needs Terraform 1.14.",
		Attributes:          map[string]listschema.Attribute{"group": groupFilter, "selector": selectorFilter},
	}
}

func (l controlPlaneList) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var query planeQueryModel
	diags := req.Config.Get(ctx, &query)
	planes := query.find(ctx, l.session, &diags)
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(yield func(list.ListResult) bool) {
		for _, plane := range planes {
			result := req.NewListResult(ctx)
			state := tfsdk.State(*result.Resource)
			l.seed(ctx, []string{plane.GetNamespace(), plane.GetName()}, &state, &result.Diagnostics)
			result.DisplayName = l.idOf(state.Raw)
			l.setIdentity(ctx, state.Raw, result.Identity, &result.Diagnostics)
			if req.IncludeResource {
				if !l.read(ctx, &state, &result.Diagnostics) {
					continue // It has just been deleted.
				}
				result.Resource.Raw = state.Raw
			}
			if !yield(result) {
				return
			}
		}
	}
}
