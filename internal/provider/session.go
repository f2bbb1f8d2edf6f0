package provider

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// session is a configured provider.
type session struct {
	clusters     *clusters.Registry
	claims       lifecycle.Claims
	owner        string
	hubNamespace string
	// hubREST is set when the hub is reached through Argo CD's API.
	hubREST bool
}

// configured is embedded by everything that needs the session.
type configured struct{ *session }

// receive accepts nil, which is what Terraform sends before the provider is configured.
func (c *configured) receive(providerData any) { c.session, _ = providerData.(*session) }

func configure(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) *session {
	var m providerModel
	if diags.Append(decode(ctx, tfsdk.State(config), &m)...); diags.HasError() {
		return nil
	}
	root := tftypes.NewAttributePath()
	sources := map[string]clusters.Source{}
	add := func(name string, block *connectionModel, at *tftypes.AttributePath) {
		if !knownAt(config.Raw, at) {
			sources[name] = clusters.Source{Unknown: true}
		} else if block != nil {
			sources[name] = clusters.Source{Connection: block.connection()}
		}
	}
	spaces, hub := cmp.Or(m.Spaces, &spacesModel{}), cmp.Or(m.ArgoCD, &argoCDModel{})
	namespace := cmp.Or(hub.Namespace.ValueString(), argocd.DefaultNamespace)
	add(clusters.Kubernetes, m.Kubernetes, root.WithAttributeName(clusters.Kubernetes))
	add(clusters.Spaces, spaces.Kubernetes, root.WithAttributeName(clusters.Spaces))
	add(clusters.ArgoCD, hub.Kubernetes, root.WithAttributeName(clusters.ArgoCD))
	if hub.API != nil && !sources[clusters.ArgoCD].Unknown {
		sources[clusters.ArgoCD] = hub.API.source(namespace)
	}
	for i, block := range m.Clusters {
		name := block.Name.ValueString()
		if _, taken := sources[name]; taken && name != "" {
			diags.AddAttributeError(path.Root("cluster").AtListIndex(i), "Duplicate cluster name", fmt.Sprintf("Two cluster blocks are named %q. Rename one.", name))
		}
		add(name, &block.connectionModel, root.WithAttributeName("cluster").WithElementKeyInt(i))
	}

	if shared := sources[clusters.Kubernetes]; !shared.Unknown {
		connection, err := shared.Connection.WithEnvironment(os.Getenv)
		if err != nil {
			diags.AddError("Invalid environment variable", sentence(err))
		}
		if m.Kubernetes != nil || connection.HasAddress() {
			sources[clusters.Kubernetes] = clusters.Source{Connection: connection}
		}
	}

	s := &session{
		clusters:     clusters.NewRegistry(clusters.Config{Sources: sources, UnknownNames: !knownAt(config.Raw, root.WithAttributeName("cluster"))}),
		owner:        os.Getenv("TFC_WORKSPACE_SLUG"),
		hubNamespace: namespace,
		hubREST:      hub.API != nil,
	}
	if !m.Owner.IsNull() {
		s.owner = m.Owner.ValueString()
	}
	return s
}
