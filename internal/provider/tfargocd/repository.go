package tfargocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema/boolplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type repositoryModel struct {
	engine.ObjectModel
	engine.WriteIDModel
	Name               types.String    `tfsdk:"name"`
	URL                types.String    `tfsdk:"url"`
	Type               types.String    `tfsdk:"type"`
	Project            types.String    `tfsdk:"project"`
	Template           types.Bool      `tfsdk:"credential_template"`
	Insecure           types.Bool      `tfsdk:"insecure"`
	EnableOCI          types.Bool      `tfsdk:"enable_oci"`
	EnableLFS          types.Bool      `tfsdk:"enable_lfs"`
	Proxy              types.String    `tfsdk:"proxy"`
	Username           types.String    `tfsdk:"username"`
	Password           types.String    `tfsdk:"password_wo"`
	SSHPrivateKey      types.String    `tfsdk:"ssh_private_key_wo"`
	ClientCertificate  types.String    `tfsdk:"client_certificate_wo"`
	ClientKey          types.String    `tfsdk:"client_key_wo"`
	GitHubApp          *gitHubAppModel `tfsdk:"github_app"`
	CredentialsVersion types.String    `tfsdk:"credentials_version"`
}

type gitHubAppModel struct {
	ID             types.Int64  `tfsdk:"id"`
	InstallationID types.Int64  `tfsdk:"installation_id"`
	EnterpriseURL  types.String `tfsdk:"enterprise_base_url"`
	PrivateKey     types.String `tfsdk:"private_key_wo"`
}

// RepositoryResource defines idp_argocd_repository.
func RepositoryResource() *engine.Definition[repositoryModel] {
	template := tfschema.DefaultedBool(
		"Make these the credentials of every repository whose URL starts with `url`. Changing it forces replacement.", false)
	template.PlanModifiers = append(template.PlanModifiers, boolplanmodifier.RequiresReplace())
	return withAdoption(engine.ForObject(engine.Definition[repositoryModel]{
		Name: "argocd_repository", Noun: "repository",
		Description: "A Git, Helm or OCI repository that Argo CD may read. " +
			"Its credentials are write-only, which needs Terraform or OpenTofu 1.11.",
		Identity: []string{"name"},
		Volatile: []string{"write_id"},
		Timeout:  5 * time.Minute,
		MoveFrom: moveFromRepository, MutableIdentity: true, // A move learns the name at its first refresh.
		Attributes: tfschema.Attributes{
			"name": repositoryNameAttribute(),
			"url": tfschema.ForcesReplacement(tfschema.RequiredString(
				"The URL, as Applications give it.", tfschema.IsRepositoryURL)),
			"type": tfschema.DefaultedEnum(
				"`oci` needs Argo CD 3.1. For a Helm chart in an OCI registry use `helm` with `enable_oci`.", "git", "git", "helm", "oci"),
			"project": tfschema.ForcesReplacement(tfschema.OptionalString(
				"The only AppProject that may use it. Defaults to all. Refused on a credential template, which serves every project.", tfschema.IsObjectName)),
			"credential_template":   template,
			"insecure":              tfschema.DefaultedBool("Accept any server certificate or host key. No effect on a credential template.", false),
			"enable_oci":            tfschema.DefaultedBool("The Helm repository is an OCI registry.", false),
			"enable_lfs":            tfschema.DefaultedBool("Fetch Git LFS objects. No effect on a credential template.", false),
			"proxy":                 tfschema.OptionalString("An HTTP proxy. Defaults to none.", tfschema.IsRepositoryURL),
			"username":              tfschema.OptionalString("For HTTPS, with `password_wo`."),
			"password_wo":           tfschema.WriteOnly("A password or an access token."),
			"ssh_private_key_wo":    tfschema.WriteOnly("For SSH. Host keys belong in Argo CD's `argocd-ssh-known-hosts-cm`.", tfschema.IsPEM),
			"client_certificate_wo": tfschema.WriteOnly("A TLS client certificate.", tfschema.IsPEM),
			"client_key_wo":         tfschema.WriteOnly("Its key.", tfschema.IsPEM),
			"credentials_version": tfschema.OptionalString("Any value. Changing it writes the credentials again. " +
				"It is needed only with Argo CD's REST API: through Kubernetes, a plan compares them with the Secret and shows a rotation by itself."),
			"wait_for": tfschema.DefaultedEnum(
				"A Secret has no status, so there is nothing to wait for: a wrong credential shows on the Applications that use it.",
				engine.WaitReady, engine.WaitReady, engine.WaitNone),
			"write_id": engine.WriteIDAttribute(),
		},
		Blocks: tfschema.Blocks{"github_app": tfschema.SingleBlock("A GitHub App to log in as.", tfschema.Attributes{
			"id":                  tfschema.OptionalInt(tfschema.RequiredNote+"The App's id.", 1),
			"installation_id":     tfschema.OptionalInt(tfschema.RequiredNote+"The installation's id.", 1),
			"private_key_wo":      tfschema.WriteOnly("The App's key. By default an imported or moved repository keeps its own.", tfschema.IsPEM),
			"enterprise_base_url": tfschema.OptionalString("The API of a GitHub Enterprise Server. Defaults to github.com."),
		}, tfschema.Requires("id", "installation_id"))},
		Validate: validateRepository,
		Plan:     planRepository,
	}, engine.Object[repositoryModel]{
		NotInManifest: []string{"credentials_version"},
		OptionalKeys:  []string{"name"}, // We add it for Helm, and no argument asks for it.
		Prepare:       prepareRepository,
		Await:         engine.AwaitNothing[repositoryModel],
	}))
}

func validateRepository(a tfschema.Arguments) error {
	switch url := a.StringValue("url"); {
	case a.Given("password_wo") && a.Absent("username"):
		//nolint:staticcheck // Argo CD is a proper noun.
		return errors.New(`Argo CD ignores a password that has no username: set one, such as "git" for a token`)
	case a.Given("credential_template") && a.Given("project"):
		return errors.New("a credential template serves every AppProject, because Argo CD ignores its project: " +
			"to keep the credential to one project, declare each repository with project and no credential_template. Otherwise remove project")
	case a.Given("client_certificate_wo") && a.Absent("client_key_wo"), a.Given("client_key_wo") && a.Absent("client_certificate_wo"):
		return errors.New("client_certificate_wo and client_key_wo go together: set both")
	case a.Given("ssh_private_key_wo") && strings.HasPrefix(url, "http"):
		return errors.New("an SSH key needs an SSH URL, such as git@git.example.com:team/repo.git")
	case a.Given("enable_oci") && strings.HasPrefix(url, "oci://"):
		return errors.New("with enable_oci the URL has no oci://: remove it")
	}
	return a.AtMostOneOf("password_wo", "ssh_private_key_wo", "github_app")
}

func planRepository(ctx context.Context, op *engine.Operation, p *engine.Planning[repositoryModel]) error {
	p.Planned.warnOfIgnoredArguments(op)
	if err := refuseReplacingTheMoved(p); err != nil || engine.InGit(p.Planned.ManagedBy) {
		return err
	}
	lacksAppKey := p.Config.GitHubApp != nil && p.Known("github_app") && p.Config.GitHubApp.PrivateKey.ValueString() == ""
	keepsAppKey := p.Prior.adopted() && p.Prior.GitHubApp != nil
	if !hubOf(op).Transport().Can(argocd.StoredSecrets) {
		if lacksAppKey && !changesOnlyState(p.Change) {
			return errNoAppKey
		}
		return planFirstWriteOverAPI(ctx, op, p)
	}
	if p.Prior == nil && lacksAppKey {
		return errNoAppKey
	}
	if p.Prior == nil || !p.Connected {
		return nil
	}
	live, err := op.Lifecycle.Read(ctx, clusters.RefOf(clusters.ArgoCD, p.Prior.ToObject(op)), "")
	given := p.Config.credentials()
	if live != nil && !p.Replaces() {
		warnIfOutranked(op, given, live)
	}
	switch {
	case !p.AllKnown():
		p.Stale = true
	case live == nil:
	case lacksAppKey && !keepsAppKey && !argocd.HasGitHubAppKeyOfOthers(live):
		return errNoAppKey
	case given.DifferFrom(live), !p.Prior.adopted() && given.Dropped(live):
		p.Rotated(op, kube.RefOf(live).String())
	}
	return err
}

var errNoAppKey = errors.New("the github_app block needs private_key_wo")

// warnOfIgnoredArguments does not refuse them, because they do no harm.
func (m *repositoryModel) warnOfIgnoredArguments(op *engine.Operation) {
	if m.Template.ValueBool() && (m.Insecure.ValueBool() || m.EnableLFS.ValueBool()) {
		op.Diags.AddWarning("Argo CD ignores insecure and enable_lfs on a credential template", fmt.Sprintf(
			"Remove them from %s, and set them on an idp_argocd_repository for each repository that needs them. "+
				"One with no credentials of its own still gets the template's.", m.Name))
	}
}

func (*repositoryModel) ClusterName() string { return clusters.ArgoCD }

func (m *repositoryModel) repository() argocd.Repository {
	app := cmp.Or(m.GitHubApp, &gitHubAppModel{})
	return argocd.Repository{
		Name:     m.Name.ValueString(),
		URL:      m.URL.ValueString(),
		Type:     m.Type.ValueString(),
		Project:  m.Project.ValueString(),
		Template: m.Template.ValueBool(),
		Insecure: m.Insecure.ValueBool(), EnableOCI: m.EnableOCI.ValueBool(), EnableLFS: m.EnableLFS.ValueBool(),
		Proxy: m.Proxy.ValueString(), Username: m.Username.ValueString(),
		GitHubAppID: app.ID.ValueInt64(), GitHubInstallation: app.InstallationID.ValueInt64(), GitHubURL: app.EnterpriseURL.ValueString(),
	}
}

// credentials returns the write-only values, which only a model read from the configuration has.
func (m *repositoryModel) credentials() argocd.RepositoryCredentials {
	return argocd.RepositoryCredentials{
		Password: m.Password.ValueString(), SSHPrivateKey: m.SSHPrivateKey.ValueString(),
		GitHubAppKey:      cmp.Or(m.GitHubApp, &gitHubAppModel{}).PrivateKey.ValueString(),
		ClientCertificate: m.ClientCertificate.ValueString(), ClientKey: m.ClientKey.ValueString(),
	}
}

func (m *repositoryModel) ToObject(op *engine.Operation) *kube.Object {
	r := m.repository()
	if !hubOf(op).Transport().Can(argocd.StoredSecrets) {
		r = r.ShownByAPI() // The rest cannot be checked for drift.
	}
	return r.Secret(op.Clusters.HubNamespace())
}

func (m *repositoryModel) FromObject(obj *kube.Object, importing bool) error {
	r := argocd.ReadRepository(obj)
	if importing && r.URL == "" {
		return errors.New("that Secret has no url, so it is not a repository: check the id, which is the Secret's name")
	}
	if importing && r.Template {
		r.Project = "" // Argo CD ignores it, and a configuration may not have it.
	}
	m.URL = tfschema.StringOrNull(r.URL)
	m.Type = tfschema.StringOrNull(cmp.Or(r.Type, "git"))
	m.Project = tfschema.StringOrNull(r.Project)
	m.Template = types.BoolValue(r.Template)
	m.Insecure = types.BoolValue(r.Insecure)
	m.EnableOCI = types.BoolValue(r.EnableOCI)
	m.EnableLFS = types.BoolValue(r.EnableLFS)
	m.Proxy = tfschema.StringOrNull(r.Proxy)
	m.Username = tfschema.StringOrNull(r.Username)
	m.GitHubApp = nil
	if r.GitHubAppID != 0 {
		m.GitHubApp = &gitHubAppModel{
			ID:             tfschema.Int64OrNull(r.GitHubAppID),
			InstallationID: tfschema.Int64OrNull(r.GitHubInstallation),
			EnterpriseURL:  tfschema.StringOrNull(r.GitHubURL),
		}
	}
	return nil
}

func prepareRepository(ctx context.Context, op *engine.Operation, c engine.Change[repositoryModel]) (engine.WriteHooks, error) {
	m := c.Planned
	m.RenewWriteID()
	ownName := m.Name.ValueString()
	hooks := engine.WriteHooks{AddSecrets: func(desired *kube.Object) {
		desired.Object["data"] = m.repository().Secret("").Object["data"] // With what Argo CD's API would not show.
		kube.SetSecretValue(desired, "name", ownName)
		c.Config.credentials().AddTo(desired)
	}}
	hub := hubOf(op)
	if c.Prior == nil {
		if _, err := op.Waiter.Until(ctx, hub.Installed); err != nil {
			return hooks, err
		}
		return hooks, hub.RefuseDuplicateRepository(ctx, m.repository())
	}
	prior := lifecycle.Managed{Cluster: hub.Cluster, Declared: c.Prior.ToObject(op), UID: k8stypes.UID(c.Prior.UID.ValueString())}
	live, err := op.Lifecycle.Find(ctx, prior)
	if err != nil || live == nil {
		return hooks, err
	}
	ownName = argocd.OwnName(live)
	if c.Prior.adopted() && c.Config.credentials().Dropped(live) {
		// Another workspace wrote those credentials, and leaving them out here is no request to remove them.
		err = op.Lifecycle.Disown(ctx, prior)
	}
	return hooks, err
}
