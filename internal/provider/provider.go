// Package provider wires the plugin together: the provider block, its connections, and the list of types.
// It and the packages under it are the only ones that know Terraform.
package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfargocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfcrossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tffleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfinventory"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfkube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfspaces"
)

// New returns an unconfigured provider.
func New(version string) provider.Provider { return idpProvider{version, &notify.Queue{}} }

type idpProvider struct {
	version string
	events  *notify.Queue
}

func (p idpProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "idp", p.version
}

func (idpProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = providerSchema()
}

func (p idpProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	s := configure(ctx, req.Config, p.events, &resp.Diagnostics)
	resp.ResourceData, resp.DataSourceData, resp.ActionData = s, s, s
	resp.EphemeralResourceData, resp.ListResourceData = s, s
}

func (idpProvider) Resources(context.Context) []func() resource.Resource {
	return slices.Concat(
		tfspaces.ControlPlaneResource().Resources(),
		tfargocd.BootstrapResource().Resources(),
		[]func() resource.Resource{tfkube.NewGateResource},
		tfargocd.ApplicationResource().Resources(),
		tfargocd.ApplicationSetResource().Resources(),
		tfargocd.ProjectResource().Resources(),
		tfargocd.RepositoryResource().Resources(),
		tfargocd.SettingsResource().Resources(),
		tfspaces.GroupResource().Resources(),
		tfspaces.RoleBindingResource().Resources(),
		tfkube.AnyObjectResource().Resources(),
		tfkube.ObjectsResource().Resources(),
		tfkube.SecretSyncResource().Resources(),
		tfkube.SecretResource().Resources(),
		tffleet.ClusterResource().Resources(),
		tffleet.GitRepoResource().Resources(),
		tfcrossplane.ManagedResource().Resources(),
	)
}

func (idpProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		tfkube.NewReadinessDataSource, tfargocd.NewPreflightDataSource, tfspaces.NewControlPlanesDataSource, tfinventory.NewDataSource,
	}
}

func (idpProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{tfkube.NewWaitAction, tfargocd.NewSyncAction}
}

func (idpProvider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{tfargocd.NewNormalizeNameFunction}
}

func (idpProvider) ListResources(context.Context) []func() list.ListResource {
	return slices.Concat(
		tfspaces.ControlPlaneResource().ListResources(tfspaces.ControlPlaneQuery()),
		tfargocd.BootstrapResource().ListResources(tfargocd.RegistrationQuery()),
		tfargocd.ApplicationResource().ListResources(tfargocd.ApplicationQuery()),
		tfargocd.ApplicationSetResource().ListResources(tfargocd.ApplicationSetQuery()),
		tfargocd.ProjectResource().ListResources(tfargocd.ProjectQuery()),
		tfargocd.RepositoryResource().ListResources(tfargocd.RepositoryQuery()),
	)
}

func (idpProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{tfkube.NewClusterCredentials}
}
