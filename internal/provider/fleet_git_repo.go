package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

type gitRepoModel struct {
	fleetModel
	RepoURL             types.String         `tfsdk:"repo_url"`
	Branch              types.String         `tfsdk:"branch"`
	Revision            types.String         `tfsdk:"revision"`
	Paths               []string             `tfsdk:"paths"`
	Targets             []fleetTargetModel   `tfsdk:"target"`
	TargetNamespace     types.String         `tfsdk:"target_namespace"`
	ServiceAccount      types.String         `tfsdk:"service_account"`
	ClientSecretName    types.String         `tfsdk:"client_secret_name"`
	Credentials         *gitCredentialsModel `tfsdk:"credentials"`
	PollingInterval     types.String         `tfsdk:"polling_interval"`
	KeepResources       types.Bool           `tfsdk:"keep_resources"`
	CorrectDrift        *correctDriftModel   `tfsdk:"correct_drift"`
	ForceSyncGeneration types.Int64          `tfsdk:"force_sync_generation"`
	Commit              types.String         `tfsdk:"commit"`
}

type fleetTargetModel struct {
	Name                 types.String `tfsdk:"name"`
	AllClusters          types.Bool   `tfsdk:"all_clusters"`
	ClusterName          types.String `tfsdk:"cluster_name"`
	ClusterGroup         types.String `tfsdk:"cluster_group"`
	ClusterSelector      types.String `tfsdk:"cluster_selector"`
	ClusterGroupSelector types.String `tfsdk:"cluster_group_selector"`
}

func (m fleetTargetModel) target() fleet.Target {
	t := fleet.Target{
		Name: m.Name.ValueString(), ClusterName: m.ClusterName.ValueString(), ClusterGroup: m.ClusterGroup.ValueString(),
		ClusterSelector: stringOrNull(m.ClusterSelector.ValueString()).ValueStringPointer(), ClusterGroupSelector: m.ClusterGroupSelector.ValueStringPointer(),
	}
	if m.AllClusters.ValueBool() {
		t.ClusterSelector = new("")
	}
	return t
}

func fleetTargetFrom(t fleet.Target) fleetTargetModel {
	selector := types.StringPointerValue(t.ClusterSelector)
	return fleetTargetModel{
		Name: stringOrNull(t.Name), ClusterName: stringOrNull(t.ClusterName), ClusterGroup: stringOrNull(t.ClusterGroup),
		AllClusters: types.BoolValue(selector.Equal(types.StringValue(""))), ClusterSelector: stringOrNull(selector.ValueString()),
		ClusterGroupSelector: types.StringPointerValue(t.ClusterGroupSelector),
	}
}

type gitCredentialsModel struct {
	Username      types.String `tfsdk:"username"`
	Password      types.String `tfsdk:"password_wo"`
	SSHPrivateKey types.String `tfsdk:"ssh_private_key_wo"`
	KnownHosts    types.String `tfsdk:"known_hosts"`
}

type correctDriftModel struct {
	Force types.Bool `tfsdk:"force"`
}

// secret is nil without a credentials block. Only a model read from the configuration fills it whole.
func (m *gitRepoModel) secret(config *gitRepoModel) *kube.Object {
	c := config.Credentials
	if c == nil {
		return nil
	}
	return fleet.GitCredentials{
		Username: c.Username.ValueString(), Password: c.Password.ValueString(), SSHPrivateKey: c.SSHPrivateKey.ValueString(), KnownHosts: c.KnownHosts.ValueString(),
	}.Secret(m.Namespace.ValueString(), m.Name.ValueString())
}

func planGitRepo(ctx context.Context, op *operation, p *planning[gitRepoModel]) error {
	secret := p.planned.secret(p.config)
	if secret == nil || p.prior == nil || !p.connected || inGit(p.planned.ManagedBy) {
		return nil
	}
	if p.stale = !known(p.arguments, "credentials", "namespace", "name"); p.stale {
		return nil
	}
	return p.staleIfDiffers(ctx, op, clusters.Fleet, secret, nil)
}

func (m *gitRepoModel) ToObject(*operation) *kube.Object {
	r := fleet.GitRepo{
		Namespace: m.Namespace.ValueString(), Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		URL: m.RepoURL.ValueString(), Branch: m.Branch.ValueString(), Revision: m.Revision.ValueString(), Paths: m.Paths,
		Targets:         mapSlice(m.Targets, fleetTargetModel.target),
		TargetNamespace: m.TargetNamespace.ValueString(), ServiceAccount: m.ServiceAccount.ValueString(), ClientSecret: m.ClientSecretName.ValueString(),
		PollingInterval: parseDuration(m.PollingInterval), Paused: m.Paused.ValueBool(), KeepResources: m.KeepResources.ValueBool(),
		CorrectDrift: m.CorrectDrift != nil, ForceDrift: m.CorrectDrift != nil && m.CorrectDrift.Force.ValueBool(),
		ForceSyncGeneration: m.ForceSyncGeneration.ValueInt64(),
	}
	if secret := m.secret(m); secret != nil {
		r.ClientSecret = secret.GetName()
	}
	return r.Object()
}

func (m *gitRepoModel) FromObject(obj *kube.Object, importing bool) error {
	r := fleet.ReadGitRepo(obj)
	if err := isRepositoryURL(r.URL); err != nil {
		return err
	}
	m.Labels, m.Annotations = metadataOf(obj, importing)
	m.RepoURL, m.Branch, m.Revision, m.Paths = stringOrNull(r.URL), stringOrNull(r.Branch), stringOrNull(r.Revision), r.Paths
	m.Targets = mapSlice(r.Targets, fleetTargetFrom)
	m.TargetNamespace, m.ServiceAccount = stringOrNull(r.TargetNamespace), stringOrNull(r.ServiceAccount)
	if own := m.secret(m); own == nil {
		m.ClientSecretName = stringOrNull(r.ClientSecret)
	} else {
		m.needsRepair = own.GetName() != r.ClientSecret
	}
	if r.PollingInterval != parseDuration(m.PollingInterval) {
		m.PollingInterval = stringOrNull(kube.String(obj.Object, "spec", "pollingInterval"))
	}
	m.Paused, m.KeepResources, m.ForceSyncGeneration = types.BoolValue(r.Paused), types.BoolValue(r.KeepResources), int64OrNull(r.ForceSyncGeneration)
	if m.CorrectDrift = nil; r.CorrectDrift {
		m.CorrectDrift = &correctDriftModel{types.BoolValue(r.ForceDrift)}
	}
	return nil
}

func (m *gitRepoModel) prepare(ctx context.Context, op *operation, prior, config mapping) (writeHooks, error) {
	m.renewWriteID()
	given, _ := config.(*gitRepoModel)
	secret := m.secret(given)
	return writeHooks{then: func(written *kube.Object) error {
		if secret != nil {
			if err := op.WriteCompanion(ctx, clusters.Fleet, written, secret); err != nil {
				return err
			}
		}
		if before, updating := prior.(*gitRepoModel); updating {
			if old := before.secret(before); old != nil && old.GetName() != kube.String(written.Object, "spec", "clientSecretName") {
				return op.RemoveCompanion(ctx, written, clusters.RefOf(clusters.Fleet, old))
			}
		}
		return nil
	}}, nil
}

func (*gitRepoModel) await(ctx context.Context, op *operation, live *kube.Object) error {
	return awaitBuiltIn(ctx, op, clusters.Fleet, live)
}

func (m *gitRepoModel) export(_ context.Context, _ *operation, live *kube.Object) {
	m.Commit = stringOrNull(kube.String(live.Object, "status", "commit"))
}

func (m *gitRepoModel) remove(ctx context.Context, op *operation, cluster string, live *kube.Object) error {
	if err := m.objectModel.remove(ctx, op, cluster, live); err != nil || m.Credentials == nil {
		return err
	}
	return op.RemoveCompanion(ctx, live, clusters.RefOf(cluster, m.secret(m)))
}
