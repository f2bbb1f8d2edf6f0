package provider

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/rest"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops/carrier"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func configure(ctx context.Context, config tfsdk.Config, events *notify.Queue, diags *diag.Diagnostics) *engine.Session {
	var m providerModel
	if diags.Append(tfschema.Decode(ctx, tfsdk.State(config), &m)...); diags.HasError() {
		return nil
	}
	space := cmp.Or(m.Spaces, &spacesModel{})
	hub := cmp.Or(m.ArgoCD, &argoCDModel{})
	s := &engine.Session{Owner: os.Getenv("TFC_WORKSPACE_SLUG"), SkipDryRun: m.SkipDryRun.ValueBool(),
		TaintFailedCreates: m.OnFailedCreate.ValueString() == taint}
	if !m.Owner.IsNull() {
		s.Owner = m.Owner.ValueString()
	}

	sources := map[string]clusters.Source{}
	registry := clusters.Config{
		Sources:             sources,
		UnknownNames:        !tfschema.Known(config.Raw, "cluster"),
		HubNamespace:        cmp.Or(hub.Namespace.ValueString(), argocd.DefaultNamespace),
		NoSyncRetries:       hub.RetryFailedSyncs.Equal(types.BoolValue(false)),
		HubNamespaceUnknown: !tfschema.KnownAt(config.Raw, tftypes.NewAttributePath().WithAttributeName(clusters.ArgoCD).WithAttributeName("namespace")),
	}
	for name, block := range map[string]*connectionModel{
		clusters.Spaces: space.Kubernetes, clusters.ArgoCD: hub.Kubernetes, clusters.Fleet: cmp.Or(m.Fleet, &fleetConnectionModel{}).Kubernetes,
	} {
		if block != nil {
			sources[name] = clusters.Source{Connection: block.connection()}
		}
	}
	shared, err := sharedConnection(m.Kubernetes, tfschema.Known(config.Raw, clusters.Kubernetes), diags)
	if m.Kubernetes != nil || shared.HasAddress() {
		sources[clusters.Kubernetes] = sourceOf(shared, err)
	}
	if hub.API != nil {
		api := hub.API.config()
		if err := api.CheckHeaders(); err != nil && tfschema.Known(config.Raw, clusters.ArgoCD) {
			// With an attribute's path, Terraform would print the line that holds the header.
			diags.AddError("Invalid header for Argo CD's API", "In the argocd block, "+err.Error()+".")
		}
		sources[clusters.ArgoCD] = apiSource(api, registry.HubNamespace)
		registry.Transports = map[string]clusters.Transport{clusters.ArgoCD: rest.Transport}
	}
	if space.Upbound != nil {
		cloud := space.Upbound.upbound()
		sources[clusters.Spaces] = sourceOf(cloud.Connection())
		registry.Cloud = cloud.Account()
	}
	for _, name := range clusters.Reserved {
		if !tfschema.Known(config.Raw, name) {
			sources[name] = clusters.Source{Unknown: true}
		}
	}
	addClusterBlocks(sources, m.Clusters, config.Raw, diags)
	s.GitOps = gitops.Tracker{HubNamespace: registry.HubNamespace}
	if known := tfschema.Known(config.Raw, "gitops"); !known {
		s.Carrier = &carrier.Carrier{}
	} else if m.GitOps != nil {
		git := m.GitOps.config()
		s.Carrier = &carrier.Carrier{Repository: gitrepo.New(git), URL: git.URL, Branch: git.Branch, ReviewBranch: git.ReviewBranch, Root: m.GitOps.folder()}
	}
	// While any part of the block is unknown nothing is posted. Terraform configures the provider again for the apply.
	if m.Notify != nil && tfschema.Known(config.Raw, "notify") {
		s.Notifier = m.Notify.notifier(ctx, events, s.Owner, diags)
	}
	s.Guards = guards()
	s.Clusters = clusters.NewRegistry(registry)
	return s
}

// sharedConnection is that of the top-level kubernetes block, with the KUBE_* variables. It warns of each
// variable that changes what the block has chosen.
func sharedConnection(block *connectionModel, known bool, diags *diag.Diagnostics) (kube.Connection, error) {
	configured := cmp.Or(block, &connectionModel{}).connection()
	if !known {
		return configured, nil
	}
	changes, err := configured.ReviewEnvironment(os.Getenv)
	if err != nil {
		return configured, err
	}
	if len(changes) > 0 {
		diags.AddWarning("An environment variable changes the kubernetes block", strings.Join(changes, ".\n")+".\n\n"+
			"If that is not meant, unset the variable. If it is, give the block the matching argument, which ends this warning.")
	}
	return configured.WithEnvironment(os.Getenv)
}

// sourceOf holds an error back until the connection is used, as a run may never need it.
func sourceOf(connection kube.Connection, err error) clusters.Source {
	if err != nil {
		return clusters.Source{Open: func() (kube.Store, clusters.Endpoint, error) { return nil, clusters.Endpoint{}, err }}
	}
	return clusters.Source{Connection: connection}
}

func addClusterBlocks(sources map[string]clusters.Source, blocks []clusterModel, config tftypes.Value, diags *diag.Diagnostics) {
	for i, block := range blocks {
		name := block.Name.ValueString()
		if _, taken := sources[name]; taken && name != "" {
			diags.AddAttributeError(path.Root("cluster").AtListIndex(i), "Duplicate cluster name",
				fmt.Sprintf("Two cluster blocks are named %q. Rename one.", name))
		}
		sources[name] = clusters.Source{
			Connection: block.connection(),
			Unknown:    !tfschema.KnownAt(config, tftypes.NewAttributePath().WithAttributeName("cluster").WithElementKeyInt(i)),
			FromSecret: tfschema.MapPointer(block.FromSecret, func(from fromSecretModel) clusters.SecretKey {
				secret := clusters.Ref{
					Cluster: cmp.Or(from.Cluster.ValueString(), clusters.Kubernetes),
					Ref:     kube.Secret.Named(from.Namespace.ValueString(), from.Name.ValueString()),
				}
				return clusters.SecretKey{Ref: secret, Key: cmp.Or(from.Key.ValueString(), "kubeconfig")}
			}),
		}
	}
}
