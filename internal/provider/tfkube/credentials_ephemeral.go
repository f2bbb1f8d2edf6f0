package tfkube

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/ephemeral/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type clusterCredentialsModel struct {
	Cluster           types.String   `tfsdk:"cluster"`
	Host              types.String   `tfsdk:"host"`
	CACertificate     types.String   `tfsdk:"cluster_ca_certificate"`
	TLSServerName     types.String   `tfsdk:"tls_server_name"`
	Token             types.String   `tfsdk:"token"`
	ClientCertificate types.String   `tfsdk:"client_certificate"`
	ClientKey         types.String   `tfsdk:"client_key"`
	Kubeconfig        types.String   `tfsdk:"kubeconfig"`
	Timeouts          timeouts.Value `tfsdk:"timeouts"`
}

type clusterCredentials struct{ engine.Configured }

// NewClusterCredentials is the idp_cluster_credentials ephemeral resource.
func NewClusterCredentials() ephemeral.EphemeralResource { return &clusterCredentials{} }

func (*clusterCredentials) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = engine.TypePrefix + "cluster_credentials"
}

func (e *clusterCredentials) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.Receive(req.ProviderData)
}

func (*clusterCredentials) Schema(ctx context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "How the provider reaches a named cluster, for configuring the kubernetes and helm providers. " +
			"It waits until the cluster's API answers, and nothing of it is stored. Needs Terraform 1.10 or OpenTofu 1.11.",
		Attributes: map[string]schema.Attribute{
			"cluster":                tfschema.RequiredString("The cluster: "+tfschema.ClusterNames, clusters.ValidateName),
			"host":                   tfschema.ComputedString("URL of its API."),
			"cluster_ca_certificate": tfschema.ComputedString("Its CA bundle as PEM, or null."),
			"tls_server_name":        tfschema.ComputedString("The name to expect in its certificate, or null."),
			"token": tfschema.Sensitive(tfschema.ComputedString(
				"A bearer token, or null. It is not renewed, so one from Upbound Cloud or a credential plugin may expire in a long run.")),
			"client_certificate": tfschema.ComputedString("A client certificate as PEM, or null."),
			"client_key":         tfschema.Sensitive(tfschema.ComputedString("Its key, or null.")),
			"kubeconfig":         tfschema.Sensitive(tfschema.ComputedString("All of these as the text of a kubeconfig.")),
		},
		Blocks: map[string]schema.Block{"timeouts": timeouts.BlockWithOpts(ctx,
			timeouts.Opts{OpenDescription: "How long to wait for the cluster. Defaults to `10m`."})},
	}
}

func (e *clusterCredentials) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	var m clusterCredentialsModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	timeout, problems := m.Timeouts.Open(ctx, engine.DefaultWaitTimeout)
	if resp.Diagnostics.Append(problems...); resp.Diagnostics.HasError() {
		return
	}
	name := m.Cluster.ValueString()
	if errors.Is(e.Session.Clusters.Check(name), clusters.ErrUnknown) {
		resp.Result.Raw = tfschema.WithAttributes(req.Config.Raw, tfschema.UnknownValue, "host", "cluster_ca_certificate", "tls_server_name",
			"token", "client_certificate", "client_key", "kubeconfig")
		if req.ClientCapabilities.DeferralAllowed {
			resp.Deferred = &ephemeral.Deferred{Reason: ephemeral.DeferredReasonProviderConfigUnknown}
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var c clusters.Credentials
	op := e.Session.Begin(ctx, &resp.Diagnostics, types.StringNull()).AnnounceOpen("cluster_credentials", name)
	_, err := op.Waiter.Until(ctx, readiness.APIReachable(name))
	if err == nil {
		c, err = e.Session.Clusters.Snapshot().Credentials(ctx, name)
	}
	if err != nil {
		resp.Diagnostics.Append(engine.Failure{Summary: "Cannot get the credentials of cluster " + name}.Diagnostic(err))
		return
	}
	m.Host, m.CACertificate, m.TLSServerName = tfschema.StringOrNull(c.Server), tfschema.StringOrNull(string(c.CACertificate)),
		tfschema.StringOrNull(c.ServerName)
	m.Token, m.ClientCertificate, m.ClientKey, m.Kubeconfig = tfschema.StringOrNull(c.Token),
		tfschema.StringOrNull(string(c.ClientCertificate)), tfschema.StringOrNull(string(c.ClientKey)), tfschema.StringOrNull(c.Kubeconfig)
	resp.Diagnostics.Append(resp.Result.Set(ctx, m)...)
}
