package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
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
	return each(d.typeNames(), func(name string) func() list.ListResource {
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

type controlPlanesModel struct {
	planeQueryModel
	ControlPlanes []listedPlaneModel `tfsdk:"control_planes"`
}

type listedPlaneModel struct {
	ID                string            `tfsdk:"id"`
	Group             string            `tfsdk:"group"`
	Name              string            `tfsdk:"name"`
	Labels            map[string]string `tfsdk:"labels"`
	CrossplaneVersion string            `tfsdk:"crossplane_version"`
	Ready             bool              `tfsdk:"ready"`
	Ref               *refModel         `tfsdk:"ref"`
}

type controlPlanesDataSource struct{ dataSource }

func newControlPlanesDataSource() datasource.DataSource {
	return &controlPlanesDataSource{dataSource{name: "spaces_control_planes"}}
}

func (*controlPlanesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	planes := records("The matches, sorted by id.", map[string]string{
		"id": "`<group>/<name>`.", "group": "Its group.", "name": "Its name.", "crossplane_version": "The Crossplane version in its spec.",
	})
	members := planes.NestedObject.Attributes
	members["labels"] = dataschema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Its labels, without those that tools keep for themselves."}
	members["ready"] = dataschema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it is ready now."}
	members["ref"] = dataschema.ObjectAttribute{Computed: true, AttributeTypes: refType, MarkdownDescription: "For the `ref` of a gate's target."}
	resp.Schema = dataschema.Schema{
		MarkdownDescription: "Lists control planes by group and label.",
		Attributes:          map[string]dataschema.Attribute{"group": groupFilter, "selector": selectorFilter, "control_planes": planes},
	}
}

func (d *controlPlanesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m controlPlanesModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	m.ControlPlanes = []listedPlaneModel{}
	for _, plane := range m.find(ctx, d.session, &resp.Diagnostics) {
		id := clusters.PlaneID{Group: plane.GetNamespace(), Name: plane.GetName()}
		m.ControlPlanes = append(m.ControlPlanes, listedPlaneModel{
			ID: id.String(), Group: id.Group, Name: id.Name, Labels: merged(lifecycle.UserMetadata(plane.GetLabels())),
			CrossplaneVersion: spaces.Version(plane), Ready: readiness.Judge(plane).State == readiness.Ready, Ref: refTo(clusters.Spaces, plane),
		})
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
