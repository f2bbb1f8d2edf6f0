package tfkube

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type readinessModel struct {
	Targets   []targetModel     `tfsdk:"target"`
	Ready     bool              `tfsdk:"ready"`
	Objects   []verdictModel    `tfsdk:"objects"`
	Unchecked []string          `tfsdk:"unchecked"`
	Values    map[string]string `tfsdk:"values"`
}

type verdictModel struct {
	Cluster   string `tfsdk:"cluster"`
	Kind      string `tfsdk:"kind"`
	Namespace string `tfsdk:"namespace"`
	Name      string `tfsdk:"name"`
	State     string `tfsdk:"state"`
	Message   string `tfsdk:"message"`
}

type readinessDataSource struct{ engine.DataSource }

// NewReadinessDataSource is the idp_readiness data source.
func NewReadinessDataSource() datasource.DataSource {
	return &readinessDataSource{engine.DataSource{TypeSuffix: "readiness"}}
}

func (*readinessDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Checks once, without waiting, whether objects are ready. It takes the same targets as `idp_readiness_gate`. " +
			"Not being ready is no error here, which suits a `check` block.",
		Blocks: map[string]schema.Block{"target": targetBlock()},
		Attributes: map[string]schema.Attribute{
			"ready": schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether a gate on these targets would pass now."},
			"unchecked": schema.ListAttribute{Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The children that `ready` leaves out because the provider is not able to read them, each with the reason."},
			"values": schema.MapAttribute{Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The `outputs` of the targets that are ready."},
			"objects": engine.ComputedObjects("Each named object and each match of a selector, in the order of the targets. "+
				"A selector with no match has one entry with no name.", map[string]string{
				"cluster": "Its cluster.", "kind": "Its kind.", "namespace": "Its namespace, or empty.", "name": "Its name.",
				"state":   "`ready`, `pending` or `failed`, counting its children.",
				"message": "Why it is not ready, or empty.",
			}),
		},
	}
}

func (d *readinessDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	m := readinessModel{Ready: true, Unchecked: []string{}, Values: map[string]string{}}
	if resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("target"), &m.Targets)...); resp.Diagnostics.HasError() {
		return
	}
	if d.Defer(req, resp, kube.MapSlice(m.Targets, targetModel.clusterName)...) {
		return
	}
	targets, err := targetsOf(d.Session.Clusters, m.Targets)
	if err != nil {
		resp.Diagnostics.Append(engine.Failure{Summary: "Cannot check the targets"}.Diagnostic(err))
		return
	}
	view := d.Session.Clusters.Snapshot()
	for _, target := range targets {
		tree := target.Check(ctx, view)
		m.Ready = m.Ready && tree.Outcome() == readiness.Ready
		m.Values = tfschema.Merged(m.Values, valuesOf(tree))
		m.Unchecked = append(m.Unchecked, tree.Unchecked()...)
		if lines := tree.Caveats(); len(lines) > 0 && tree.Outcome() == readiness.Ready {
			resp.Diagnostics.AddWarning(readiness.CaveatWarning(lines))
		}
		nodes := []*readiness.Node{tree}
		if target.Name == "" && len(tree.Children) > 0 {
			nodes = slices.SortedFunc(slices.Values(tree.Children), func(a, b *readiness.Node) int { return cmp.Compare(a.Name(), b.Name()) })
		}
		for _, node := range nodes {
			m.Objects = append(m.Objects, verdictModel{node.Ref.Cluster, node.Ref.Kind, node.Ref.Namespace, node.Ref.Name,
				node.Outcome().String(), node.Why()})
		}
	}
	if len(m.Unchecked) > 0 {
		resp.Diagnostics.AddWarning(readiness.UncheckedWarning(m.Unchecked))
	}
	d.Store(ctx, m, req, resp)
}
