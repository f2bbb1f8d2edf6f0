package tfargocd

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type bootstrapModel struct {
	engine.Base
	engine.MovedState
	Cluster             types.String               `tfsdk:"cluster"`
	Name                types.String               `tfsdk:"name"`
	Labels              map[string]string          `tfsdk:"labels"`
	Annotations         map[string]string          `tfsdk:"annotations"`
	Project             types.String               `tfsdk:"project"`
	Namespaces          []string                   `tfsdk:"namespaces"`
	ClusterResources    types.Bool                 `tfsdk:"cluster_resources"`
	Shard               types.Int64                `tfsdk:"shard"`
	Server              types.String               `tfsdk:"server"`
	CACertificate       types.String               `tfsdk:"ca_certificate"`
	TLSServerName       types.String               `tfsdk:"tls_server_name"`
	ProxyURL            types.String               `tfsdk:"proxy_url"`
	SecretProxyURL      types.String               `tfsdk:"proxy_url_wo"`
	Credentials         *credentialsModel          `tfsdk:"credentials"`
	Registration        types.String               `tfsdk:"registration"`
	Application         *bootstrapApplicationModel `tfsdk:"application"`
	ApplicationSets     []string                   `tfsdk:"application_sets"`
	SkipApplicationSets []string                   `tfsdk:"skip_application_sets"`
	WaitFor             types.String               `tfsdk:"wait_for"`
	OnDestroy           types.String               `tfsdk:"on_destroy"`
	AbandonAccount      types.Bool                 `tfsdk:"abandon_service_account"`

	SecretName           types.String `tfsdk:"secret_name"`
	SecretUID            types.String `tfsdk:"secret_uid"`
	ApplicationUID       types.String `tfsdk:"application_uid"`
	ApplicationManifest  types.String `tfsdk:"application_manifest"`
	ApplicationTrackedBy types.String `tfsdk:"application_tracked_by"`
	CredentialsDigest    types.String `tfsdk:"credentials_digest"`
	Applications         []string     `tfsdk:"applications"`
}

func (m *bootstrapModel) external() bool { return m.Registration.ValueString() == registrationExternal }

// spec takes from config what state does not hold: whether server was given, and write-only values.
func (m *bootstrapModel) spec(op *engine.Operation, config *bootstrapModel) bootstrap.Spec {
	b := m.state().Spec
	b.Server = config.Server.ValueString()
	b.ProxyURL = cmp.Or(config.SecretProxyURL.ValueString(), b.ProxyURL)
	secrets := cmp.Or(config.Credentials, &credentialsModel{})
	b.Credentials.Token = secrets.Token.ValueString()
	b.Credentials.ClientCertificate, b.Credentials.ClientKey = secrets.ClientCertificate.ValueString(), secrets.ClientKey.ValueString()
	if exec := b.Credentials.Exec; exec != nil && secrets.Exec != nil {
		exec.Env = tfschema.Merged(exec.Env, secrets.Exec.SecretEnv)
	}
	if cloud := op.Clusters.Cloud(); cloud != nil && b.Credentials.Source == bootstrap.FromUpboundToken {
		b.Credentials.Exec = bootstrap.UpboundExec(cloud.Organization, b.Credentials.Token)
	}
	return b
}

func (m *bootstrapModel) state() bootstrap.State {
	server, _ := argocd.CleanServer(m.Server.ValueString()) // Empty until the first apply.
	return bootstrap.State{
		Spec: bootstrap.Spec{
			Cluster: m.Cluster.ValueString(),
			Registration: argocd.Registration{
				Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations, Project: m.Project.ValueString(),
				Namespaces: m.Namespaces, ClusterResources: m.ClusterResources.ValueBool(), Shard: m.Shard.ValueInt64Pointer(),
			},
			Server: server, CACertificate: m.CACertificate.ValueString(),
			TLSServerName: m.TLSServerName.ValueString(), ProxyURL: m.ProxyURL.ValueString(),
			Credentials:         m.Credentials.credentials(),
			External:            m.external(),
			Application:         tfschema.MapPointer(m.Application, bootstrapApplicationModel.application),
			ApplicationInGit:    m.Application != nil && engine.InGit(m.Application.ManagedBy),
			ApplicationSets:     m.ApplicationSets,
			SkipApplicationSets: m.SkipApplicationSets,
			DeleteWorkloads:     m.OnDestroy.ValueString() == deleteWorkloads,
			AbandonAccount:      m.AbandonAccount.ValueBool(),
		},
		MovedFrom: m.InheritedFrom, RegisteredAt: server, SecretName: m.SecretName.ValueString(),
		SecretUID: k8stypes.UID(m.SecretUID.ValueString()), ApplicationUID: k8stypes.UID(m.ApplicationUID.ValueString()),
	}
}

func (m *bootstrapModel) fromRegistration(secret *kube.Object) {
	r := argocd.ReadRegistration(secret)
	m.Name = tfschema.StringOrNull(r.Name)
	m.Labels = r.Labels
	m.Annotations = r.Annotations
	m.Project = tfschema.StringOrNull(r.Project)
	m.Namespaces = r.Namespaces
	m.ClusterResources = types.BoolValue(r.ClusterResources)
	m.Shard = types.Int64PointerValue(r.Shard)
}

// record sets the outputs that follow from the hub's objects.
func (m *bootstrapModel) record(ctx context.Context, op *engine.Operation, objects bootstrap.Objects) (err error) {
	m.ApplicationUID = types.StringNull()
	m.ApplicationTrackedBy = types.StringNull()
	if app := objects.Application; app != nil {
		m.ApplicationUID = tfschema.StringOrNull(string(app.GetUID()))
		m.ApplicationTrackedBy = tfschema.StringOrNull(op.Lifecycle.TrackedBy(ctx, app))
	}
	m.CredentialsDigest = types.StringNull()
	if objects.Secret != nil {
		m.recordSecret(objects.Secret)
	}
	m.ApplicationManifest, err = m.manifest(op, m.state().RegisteredAt)
	return err
}

func (m *bootstrapModel) recordSecret(secret *kube.Object) {
	m.SecretName = tfschema.StringOrNull(secret.GetName())
	m.SecretUID = tfschema.StringOrNull(string(secret.GetUID()))
	// We keep the user's spelling of the URL. For an external Secret we keep their URL even if it differs.
	if m.Server.IsNull() || (!m.external() && m.state().RegisteredAt != argocd.ServerOf(secret)) {
		m.Server = tfschema.StringOrNull(argocd.ServerOf(secret))
	}
	// A null digest tells the plan that the Secret has to be made again.
	if !m.external() && secret.GetDeletionTimestamp() == nil {
		m.CredentialsDigest = tfschema.StringOrNull(bootstrap.DigestOf(secret))
	}
}

// manifest is null if there is no Application.
func (m *bootstrapModel) manifest(op *engine.Operation, server string) (types.String, error) {
	if m.Application == nil {
		return types.StringNull(), nil
	}
	manifest, err := lifecycle.Manifest(registrarOf(op).ApplicationObject(m.Application.application(), server))
	return tfschema.StringOrNull(manifest), err
}
