package tffleet

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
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
		ClusterSelector:      tfschema.StringOrNull(m.ClusterSelector.ValueString()).ValueStringPointer(),
		ClusterGroupSelector: m.ClusterGroupSelector.ValueStringPointer(),
	}
	if m.AllClusters.ValueBool() {
		t.ClusterSelector = new("")
	}
	return t
}

func fleetTargetFrom(t fleet.Target) fleetTargetModel {
	selector := types.StringPointerValue(t.ClusterSelector)
	return fleetTargetModel{
		Name:         tfschema.StringOrNull(t.Name),
		ClusterName:  tfschema.StringOrNull(t.ClusterName),
		ClusterGroup: tfschema.StringOrNull(t.ClusterGroup),
		AllClusters:  types.BoolValue(selector.Equal(types.StringValue(""))), ClusterSelector: tfschema.StringOrNull(selector.ValueString()),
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

// secret returns the Secret for the credentials block of config, or nil if it has none.
// The write-only values are in it only if config was read from the configuration.
func (m *gitRepoModel) secret(config *gitRepoModel) *kube.Object {
	c := config.Credentials
	if c == nil {
		return nil
	}
	return fleet.GitCredentials{
		Username:      c.Username.ValueString(),
		Password:      c.Password.ValueString(),
		SSHPrivateKey: c.SSHPrivateKey.ValueString(),
		KnownHosts:    c.KnownHosts.ValueString(),
	}.Secret(m.Namespace.ValueString(), m.Name.ValueString())
}

func planGitRepo(ctx context.Context, op *engine.Operation, p *engine.Planning[gitRepoModel]) error {
	secret := p.Planned.secret(p.Config)
	if secret == nil || p.Prior == nil || !p.Connected || engine.InGit(p.Planned.ManagedBy) {
		return nil
	}
	if !p.Known("credentials", "namespace", "name") {
		p.Stale = true
		return nil
	}
	return p.StaleIfDiffers(ctx, op, clusters.Fleet, secret, nil)
}

func (m *gitRepoModel) ToObject(*engine.Operation) *kube.Object {
	r := fleet.GitRepo{
		Namespace: m.Namespace.ValueString(), Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		URL: m.RepoURL.ValueString(), Branch: m.Branch.ValueString(), Revision: m.Revision.ValueString(), Paths: m.Paths,
		Targets:         kube.MapSlice(m.Targets, fleetTargetModel.target),
		TargetNamespace: m.TargetNamespace.ValueString(),
		ServiceAccount:  m.ServiceAccount.ValueString(),
		ClientSecret:    m.ClientSecretName.ValueString(),
		PollingInterval: tfschema.ParseDuration(m.PollingInterval), Paused: m.Paused.ValueBool(), KeepResources: m.KeepResources.ValueBool(),
		ForceSyncGeneration: m.ForceSyncGeneration.ValueInt64(),
	}
	if m.CorrectDrift != nil {
		r.CorrectDrift = fleet.CorrectDrift{Enabled: true, Force: m.CorrectDrift.Force.ValueBool()}
	}
	if secret := m.secret(m); secret != nil {
		r.ClientSecret = secret.GetName()
	}
	return r.Object()
}

func (m *gitRepoModel) FromObject(obj *kube.Object, importing bool) error {
	r := fleet.ReadGitRepo(obj)
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.RepoURL = tfschema.StringOrNull(r.URL)
	m.Branch = tfschema.StringOrNull(r.Branch)
	m.Revision = tfschema.StringOrNull(r.Revision)
	m.Paths = r.Paths
	m.Targets = kube.MapSlice(r.Targets, fleetTargetFrom)
	m.TargetNamespace = tfschema.StringOrNull(r.TargetNamespace)
	m.ServiceAccount = tfschema.StringOrNull(r.ServiceAccount)
	if own := m.secret(m); own == nil {
		m.ClientSecretName = tfschema.StringOrNull(r.ClientSecret)
	} else if own.GetName() != r.ClientSecret {
		m.RequestUpdate()
	}
	if r.PollingInterval != tfschema.ParseDuration(m.PollingInterval) {
		m.PollingInterval = tfschema.StringOrNull(kube.String(obj.Object, "spec", "pollingInterval"))
	}
	m.Paused = types.BoolValue(r.Paused)
	m.KeepResources = types.BoolValue(r.KeepResources)
	m.ForceSyncGeneration = tfschema.Int64OrNull(r.ForceSyncGeneration)
	m.CorrectDrift = nil
	if r.CorrectDrift.Enabled {
		m.CorrectDrift = &correctDriftModel{types.BoolValue(r.CorrectDrift.Force)}
	}
	return nil
}

func prepareGitRepo(_ context.Context, op *engine.Operation, c engine.Change[gitRepoModel]) (engine.WriteHooks, error) {
	c.Planned.RenewWriteID()
	return engine.WriteHooks{AfterWrite: func(ctx context.Context, applied lifecycle.Applied) error {
		written := applied.Object
		if secret := c.Planned.secret(c.Config); secret != nil {
			if err := op.Lifecycle.WriteDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, written, secret)); err != nil {
				return err
			}
		}
		// The object says which Secret it used, so this also covers a resumed create, which has no state.
		if applied.Before == nil {
			return nil
		}
		old := kube.String(applied.Before.Object, "spec", "clientSecretName")
		if !fleet.IsOwnSecret(written.GetName(), old) || old == kube.String(written.Object, "spec", "clientSecretName") {
			return nil
		}
		return op.Lifecycle.RemoveDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, written, kube.Secret.Named(written.GetNamespace(), old).New()))
	}}, nil
}

func exportGitRepo(_ context.Context, _ clusters.View, m *gitRepoModel, live *kube.Object) {
	m.Commit = tfschema.StringOrNull(kube.String(live.Object, "status", "commit"))
}

func deleteGitRepo(ctx context.Context, op *engine.Operation, m *gitRepoModel, live *kube.Object) error {
	if err := op.Lifecycle.Delete(ctx, clusters.Fleet, live); err != nil || m.Credentials == nil {
		return err
	}
	return op.Lifecycle.RemoveDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, live, m.secret(m)))
}
