package tfspaces

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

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
	Ref               *engine.RefModel  `tfsdk:"ref"`
}

type controlPlanesDataSource struct{ engine.DataSource }

// NewControlPlanesDataSource returns the data source idp_spaces_control_planes.
func NewControlPlanesDataSource() datasource.DataSource {
	return &controlPlanesDataSource{engine.DataSource{TypeSuffix: "spaces_control_planes"}}
}

func (*controlPlanesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	planes := engine.ComputedObjects("The matches, sorted by id.", map[string]string{
		"id": "`<group>/<name>`.", "group": "Its group.", "name": "Its name.", "crossplane_version": "The Crossplane version in its spec.",
	})
	members := planes.NestedObject.Attributes
	members["labels"] = dataschema.MapAttribute{
		Computed:            true,
		ElementType:         types.StringType,
		MarkdownDescription: "Its labels, without those that tools keep for themselves.",
	}
	members["ready"] = dataschema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it is ready now."}
	members["ref"] = dataschema.ObjectAttribute{
		Computed:            true,
		AttributeTypes:      engine.RefType,
		MarkdownDescription: "For the `ref` of a gate's target.",
	}
	resp.Schema = dataschema.Schema{
		MarkdownDescription: "Lists control planes by group and label.",
		Attributes:          map[string]dataschema.Attribute{"group": groupFilter, "selector": selectorFilter, "control_planes": planes},
	}
}

func (d *controlPlanesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m controlPlanesModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() || d.Defer(req, resp, clusters.Spaces) {
		return
	}
	m.ControlPlanes = []listedPlaneModel{}
	for _, plane := range m.find(ctx, d.Session.Clusters, &resp.Diagnostics) {
		id := clusters.PlaneID{Group: plane.GetNamespace(), Name: plane.GetName()}
		m.ControlPlanes = append(m.ControlPlanes, listedPlaneModel{
			ID: id.String(), Group: id.Group, Name: id.Name, Labels: tfschema.Merged(lifecycle.UserMetadata(plane.GetLabels())),
			CrossplaneVersion: spaces.Version(plane),
			Ready:             readiness.Judge(plane).State == readiness.Ready,
			Ref:               engine.RefTo(clusters.Spaces, plane),
		})
	}
	d.Store(ctx, m, req, resp)
}
