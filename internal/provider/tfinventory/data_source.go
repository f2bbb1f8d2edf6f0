// Package tfinventory holds the data source idp_inventory, which spans Spaces and Argo CD.
package tfinventory

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/inventory"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type model struct {
	Kinds            []inventory.Kind      `tfsdk:"kinds"`
	ManagedBy        []inventory.ManagedBy `tfsdk:"managed_by"`
	Owners           []string              `tfsdk:"owners"`
	Selector         types.String          `tfsdk:"selector"`
	Group            types.String          `tfsdk:"group"`
	Unfinished       *bool                 `tfsdk:"unfinished"`
	IncludeGenerated types.Bool            `tfsdk:"include_generated"`

	Objects       []objectModel          `tfsdk:"objects"`
	Totals        *totalsModel           `tfsdk:"totals"`
	TotalsByKind  map[string]totalsModel `tfsdk:"totals_by_kind"`
	TotalsByOwner map[string]totalsModel `tfsdk:"totals_by_owner"`
	Gaps          map[string]string      `tfsdk:"gaps"`
}

type objectModel struct {
	Kind            inventory.Kind      `tfsdk:"kind"`
	ID              string              `tfsdk:"id"`
	Name            string              `tfsdk:"name"`
	Namespace       types.String        `tfsdk:"namespace"`
	ManagedBy       inventory.ManagedBy `tfsdk:"managed_by"`
	Owner           *string             `tfsdk:"owner"`
	Unfinished      bool                `tfsdk:"unfinished"`
	UnfinishedWrite types.String        `tfsdk:"unfinished_write"`
	TrackedBy       types.String        `tfsdk:"tracked_by"`
	GeneratedBy     types.String        `tfsdk:"generated_by"`
	ImportType      types.String        `tfsdk:"import_type"`
	ImportID        types.String        `tfsdk:"import_id"`
}

type totalsModel struct {
	Total      int64 `tfsdk:"total"`
	Terraform  int64 `tfsdk:"terraform"`
	GitOps     int64 `tfsdk:"gitops"`
	Both       int64 `tfsdk:"both"`
	Other      int64 `tfsdk:"other"`
	Unfinished int64 `tfsdk:"unfinished"`
}

var resourceTypes = map[inventory.Kind]string{
	inventory.Group:          "idp_spaces_group",
	inventory.ControlPlane:   "idp_spaces_control_plane",
	inventory.Registration:   "idp_argocd_bootstrap",
	inventory.Project:        "idp_argocd_project",
	inventory.ApplicationSet: "idp_argocd_application_set",
	inventory.Application:    "idp_argocd_application",
}

type dataSource struct{ engine.DataSource }

// NewDataSource returns the data source idp_inventory.
func NewDataSource() datasource.DataSource {
	return &dataSource{engine.DataSource{TypeSuffix: "inventory"}}
}

func (d *dataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var m model
	if diags.Append(req.Config.Get(ctx, &m)...); diags.HasError() || d.Defer(req, resp, clusters.Spaces, clusters.ArgoCD) {
		return
	}
	selector, err := labels.Parse(m.Selector.ValueString())
	var report inventory.Report
	if err == nil {
		report, err = inventory.Take(ctx, d.Session.Begin(ctx, diags, types.StringNull()).Lifecycle, inventory.Filter{
			Kinds: m.Kinds, Group: m.Group.ValueString(), Selector: selector, Owners: m.Owners, ManagedBy: m.ManagedBy,
			Unfinished: m.Unfinished, Generated: m.IncludeGenerated.ValueBool(),
		})
	}
	if err != nil {
		diags.Append(engine.Failure{
			Summary: "Cannot take the inventory", Aftermath: "To do without a kind, name only the others in kinds.",
		}.Diagnostic(err))
		return
	}
	if len(report.Gaps) > 0 {
		diags.AddWarning("The inventory is incomplete", explainGaps(report.Gaps))
	}
	m.record(report)
	d.Store(ctx, m, req, resp)
}

// explainGaps gives each reason once, as all the kinds of a missing system share theirs.
func explainGaps(gaps map[inventory.Kind]string) string {
	var reasons []string
	kinds := map[string][]string{}
	for _, kind := range inventory.Kinds {
		if reason, isGap := gaps[kind]; isGap {
			if kinds[reason] == nil {
				reasons = append(reasons, reason)
			}
			kinds[reason] = append(kinds[reason], string(kind))
		}
	}
	var text strings.Builder
	for _, reason := range reasons {
		text.WriteString(strings.Join(kinds[reason], ", ") + ": " + reason + "\n\n")
	}
	return text.String() + "If the platform has no such system, name only the other kinds in kinds."
}

func (m *model) record(report inventory.Report) {
	m.Objects = []objectModel{}
	for _, e := range report.Entries {
		m.Objects = append(m.Objects, objectModel{
			Kind: e.Kind, ID: e.ID, Name: e.Name, Namespace: tfschema.StringOrNull(e.Namespace), ManagedBy: e.ManagedBy, Owner: e.Owner,
			Unfinished: e.Unfinished != "", UnfinishedWrite: tfschema.StringOrNull(e.Unfinished),
			TrackedBy: tfschema.StringOrNull(e.TrackedBy), GeneratedBy: tfschema.StringOrNull(e.GeneratedBy),
			ImportType: tfschema.StringOrNull(resourceTypes[e.ImportAs]), ImportID: tfschema.StringOrNull(e.ImportID),
		})
	}
	all, byKind, byOwner := report.Totals()
	m.Totals, m.TotalsByKind, m.TotalsByOwner = new(totalsModel(all)), totalsModels(byKind), totalsModels(byOwner)
	m.Gaps = map[string]string{}
	for kind, reason := range report.Gaps {
		m.Gaps[string(kind)] = reason
	}
}

func totalsModels(totals map[string]inventory.Totals) map[string]totalsModel {
	models := map[string]totalsModel{}
	for key, counts := range totals {
		models[key] = totalsModel(counts)
	}
	return models
}
