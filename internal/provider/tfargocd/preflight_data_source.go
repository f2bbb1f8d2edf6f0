package tfargocd

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/preflight"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type preflightModel struct {
	Groups        []string       `tfsdk:"groups"`
	ArgoCDVersion types.String   `tfsdk:"argocd_version"`
	Passed        types.Bool     `tfsdk:"passed"`
	Findings      []findingModel `tfsdk:"findings"`
}

type findingModel struct {
	Check    string             `tfsdk:"check"`
	Severity preflight.Severity `tfsdk:"severity"`
	Message  string             `tfsdk:"message"`
	Remedy   string             `tfsdk:"remedy"`
}

type preflightDataSource struct{ engine.DataSource }

// NewPreflightDataSource returns the data source idp_preflight.
func NewPreflightDataSource() datasource.DataSource {
	return &preflightDataSource{engine.DataSource{TypeSuffix: "preflight"}}
}

func (*preflightDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Looks for common mistakes in the set-up of the Space and of Argo CD. " +
			"Findings are data and never errors, which suits a `check` block.\n\n" +
			"It checks for Spaces objects aimed at a remote hub, selectors that match no cluster, duplicate registrations, names that " +
			"collide when normalised, " +
			"missing AppProjects, manifests that ask for more rights than Argo CD has, the Pod exclusion that Argo CD 3.2 to 3.4 needs, " +
			"the tracking and `respectRBAC` settings, connection secrets in another namespace, and permissions that the provider lacks.",
		Attributes: map[string]schema.Attribute{
			"groups": tfschema.StringList(
				"The groups whose control planes and permissions to check. Defaults to `default`.", tfschema.IsDNSLabel),
			"argocd_version": tfschema.OptionalString(
				"Such as `3.2.6`. Defaults to what the REST API or the application controller's image tag says."),
			"passed": schema.BoolAttribute{
				Computed:            true,
				MarkdownDescription: "Whether there is no `error` finding. A configured connection that does not work is one.",
			},
			"findings": engine.ComputedObjects("What was found, worst first.", map[string]string{
				"check":    "Which check found it.",
				"severity": "`error`, `warning`, or `unchecked` for a check that could not be made.",
				"message":  "What is wrong.",
				"remedy":   "What to do.",
			}),
		},
	}
}

func (d *preflightDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m preflightModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() || d.Defer(req, resp, clusters.Spaces, clusters.ArgoCD) {
		return
	}
	options := preflight.Options{Groups: m.Groups, ArgoCDVersion: m.ArgoCDVersion.ValueString()}
	if m.Groups == nil {
		options.Groups = []string{"default"}
	}
	m.Passed = types.BoolValue(true)
	m.Findings = []findingModel{}
	for _, finding := range preflight.Run(ctx, hubOf(d.Session.Begin(ctx, &resp.Diagnostics, types.StringNull())), options) {
		m.Findings = append(m.Findings, findingModel(finding))
		if finding.Severity == preflight.Error {
			m.Passed = types.BoolValue(false)
		}
	}
	d.Store(ctx, m, req, resp)
}
