package tffleet

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type gitRepoModel struct {
	fleetModel
	RepoURL             types.String          `tfsdk:"repo_url"`
	Branch              types.String          `tfsdk:"branch"`
	Revision            types.String          `tfsdk:"revision"`
	Paths               []string              `tfsdk:"paths"`
	Targets             []fleetTargetModel    `tfsdk:"target"`
	TargetNamespace     types.String          `tfsdk:"target_namespace"`
	ServiceAccount      types.String          `tfsdk:"service_account"`
	ClientSecretName    types.String          `tfsdk:"client_secret_name"`
	Credentials         *gitCredentialsModel  `tfsdk:"credentials"`
	HelmSecretName      types.String          `tfsdk:"helm_secret_name"`
	HelmCredentials     *helmCredentialsModel `tfsdk:"helm_credentials"`
	HelmRepoURLRegex    types.String          `tfsdk:"helm_repo_url_regex"`
	CA                  types.String          `tfsdk:"ca_certificate"`
	Extra               types.String          `tfsdk:"extra"`
	PollingInterval     types.String          `tfsdk:"polling_interval"`
	KeepResources       types.Bool            `tfsdk:"keep_resources"`
	CorrectDrift        *correctDriftModel    `tfsdk:"correct_drift"`
	ForceSyncGeneration types.Int64           `tfsdk:"force_sync_generation"`
	Commit              types.String          `tfsdk:"commit"`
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

type correctDriftModel struct {
	Force types.Bool `tfsdk:"force"`
}

func (m *gitRepoModel) ToObject(*engine.Operation) *kube.Object { return m.gitRepo().Object() }

func (m *gitRepoModel) gitRepo() fleet.GitRepo {
	r := fleet.GitRepo{
		Namespace: m.Namespace.ValueString(), Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		URL: m.RepoURL.ValueString(), Branch: m.Branch.ValueString(), Revision: m.Revision.ValueString(), Paths: m.Paths,
		Targets:          kube.MapSlice(m.Targets, fleetTargetModel.target),
		TargetNamespace:  m.TargetNamespace.ValueString(),
		ServiceAccount:   m.ServiceAccount.ValueString(),
		ClientSecret:     m.ClientSecretName.ValueString(),
		HelmSecret:       m.HelmSecretName.ValueString(),
		HelmRepoURLRegex: m.HelmRepoURLRegex.ValueString(),
		CA:               pemOf(m.CA),
		Extra:            tfschema.ExtraOf(m.Extra),
		PollingInterval:  tfschema.ParseDuration(m.PollingInterval), Paused: m.Paused.ValueBool(), KeepResources: m.KeepResources.ValueBool(),
		ForceSyncGeneration: m.ForceSyncGeneration.ValueInt64(),
	}
	if m.CorrectDrift != nil {
		r.CorrectDrift = fleet.CorrectDrift{Enabled: true, Force: m.CorrectDrift.Force.ValueBool()}
	}
	if secret := m.gitSecret(m.Credentials); secret != nil {
		r.ClientSecret = secret.GetName()
	}
	if secret := m.helmSecret(m.HelmCredentials); secret != nil {
		r.HelmSecret = secret.GetName()
	}
	return r
}

func (m *gitRepoModel) FromObject(obj *kube.Object, importing bool) error {
	r := fleet.SplitGitRepo(obj, tfschema.ExtraOf(m.Extra))
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.RepoURL = tfschema.StringOrNull(r.URL)
	m.Branch = tfschema.StringOrNull(r.Branch)
	m.Revision = tfschema.StringOrNull(r.Revision)
	m.Paths = r.Paths
	m.Targets = kube.MapSlice(r.Targets, fleetTargetFrom)
	m.TargetNamespace = tfschema.StringOrNull(r.TargetNamespace)
	m.ServiceAccount = tfschema.StringOrNull(r.ServiceAccount)
	m.readSecretName(&m.ClientSecretName, m.gitSecret(m.Credentials), r.ClientSecret)
	m.readSecretName(&m.HelmSecretName, m.helmSecret(m.HelmCredentials), r.HelmSecret)
	m.HelmRepoURLRegex = tfschema.StringOrNull(r.HelmRepoURLRegex)
	m.Extra = tfschema.ExtraText(r.Extra)
	if r.CA != pemOf(m.CA) {
		m.CA = tfschema.StringOrNull(r.CA)
	}
	if r.PollingInterval == 0 {
		m.PollingInterval = types.StringNull()
	} else if r.PollingInterval != tfschema.ParseDuration(m.PollingInterval) {
		m.PollingInterval = types.StringValue(kube.String(obj.Object, "spec", "pollingInterval"))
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

// readSecretName sets the argument that names a Secret, unless a block has us write own in its place.
func (m *gitRepoModel) readSecretName(argument *types.String, own *kube.Object, name string) {
	if own == nil {
		*argument = tfschema.StringOrNull(name)
	} else if own.GetName() != name {
		m.RequestUpdate()
	}
}

func exportGitRepo(_ context.Context, _ clusters.View, m *gitRepoModel, live *kube.Object) {
	m.Commit = tfschema.StringOrNull(kube.String(live.Object, "status", "commit"))
}
