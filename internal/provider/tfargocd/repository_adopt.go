package tfargocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// A repository that is imported or moved has credentials that neither state nor the configuration
// need know. This file finds such a repository, and keeps a write from erasing them.

// adopted reports whether the resource has come by import or move, and has not written since.
func (m *repositoryModel) adopted() bool { return m != nil && m.WriteID.IsNull() }

func repositoryNameAttribute() schema.StringAttribute {
	name := tfschema.OptionalString("The name of the repository and of its Secret. Defaults to the name that it already has, "+
		"or for a new one to the name that Argo CD would choose, such as `repo-1234567890`.", tfschema.IsObjectName)
	name.Computed = true
	name.PlanModifiers = []planmodifier.String{defaultRepositoryName{}}
	return tfschema.ForcesReplacement(name)
}

type defaultRepositoryName struct{ tfschema.Undescribed }

func (defaultRepositoryName) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if !req.ConfigValue.IsNull() {
		return
	}
	if !req.StateValue.IsNull() {
		resp.PlanValue = req.StateValue
		return
	}
	if !tfschema.Known(req.Config.Raw, "url", "project", "credential_template") {
		return
	}
	var m repositoryModel
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("url"), &m.URL)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("project"), &m.Project)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("credential_template"), &m.Template)...)
	resp.PlanValue = types.StringValue(m.repository().RESTName())
}

// moveFromRepository guesses the Secret's name if the old state lacks it. The refresh that follows corrects that.
func moveFromRepository(old otherstate.Resource) (map[string]string, error) {
	if old.Repository == nil {
		return nil, fmt.Errorf("it holds %s, which is not labelled as a repository or a credential template of Argo CD", old.Ref)
	}
	r := argocd.Repository{URL: old.Repository.URL, Project: old.Repository.Project, Template: old.Repository.Template}
	return map[string]string{
		"name": cmp.Or(old.Name, r.RESTName()), "url": r.URL, "project": r.Project, "credential_template": strconv.FormatBool(r.Template),
	}, nil
}

// withAdoption adds to the lifecycle of an object what an import or a move of a repository needs.
func withAdoption(d *engine.Definition[repositoryModel]) *engine.Definition[repositoryModel] {
	refresh, write := d.Refresh, d.Write
	d.Refresh = func(ctx context.Context, op *engine.Operation, m *repositoryModel) (lifecycle.Presence, error) {
		if m.Imported() {
			if found, err := m.find(ctx, op); !found {
				return lifecycle.Gone, err
			}
		}
		return refresh(ctx, op, m)
	}
	d.Write = func(ctx context.Context, op *engine.Operation, c engine.Change[repositoryModel]) (engine.Pending, error) {
		if !hubOf(op).Transport().Can(argocd.StoredSecrets) && changesOnlyState(c) {
			c.Planned.WriteID = c.Prior.WriteID
			return engine.Pending{}, nil
		}
		return write(ctx, op, c)
	}
	return d
}

// find completes what names the Secret. An import knows only a name, and a move may know only the URL and project.
func (m *repositoryModel) find(ctx context.Context, op *engine.Operation) (bool, error) {
	hub := hubOf(op)
	switch {
	case m.Name.IsNull():
		return false, errors.New("its identity has no name: give the name of the repository's Secret")
	case m.URL.IsNull() && hub.Transport().Can(argocd.StoredSecrets):
		return true, nil
	}
	found, err := hub.FindRepository(ctx, m.repository())
	if found.Secret == nil {
		return false, err
	}
	if !m.URL.IsNull() {
		m.Name = types.StringValue(found.Name)
	}
	return true, m.FromObject(found.Secret, true)
}

// changesOnlyState reports whether an update of an adopted repository has nothing to tell Argo CD's API.
func changesOnlyState(c engine.Change[repositoryModel]) bool {
	if !c.Prior.adopted() || !c.Prior.CredentialsVersion.Equal(c.Planned.CredentialsVersion) {
		return false
	}
	before, after := c.Prior.repository(), c.Planned.repository()
	if c.Prior.InheritedFrom != nil {
		// State lacks what the API hides, and the old provider has written that already.
		before, after = before.ShownByAPI(), after.ShownByAPI()
	}
	return before == after
}

// refuseReplacingTheMoved catches above all a name that was carried over from argocd_repository, where it did not name the Secret.
func refuseReplacingTheMoved(p *engine.Planning[repositoryModel]) error {
	if p.Prior == nil || p.Prior.InheritedFrom == nil || !p.Replaces() {
		return nil
	}
	return fmt.Errorf("this plan would delete the moved repository, and its credentials with it. To keep it, set url = %s, project = %s and "+
		"credential_template = %s, and either remove name or set it to %s",
		p.Prior.URL, strings.Trim(p.Prior.Project.String(), "<>"), p.Prior.Template, p.Prior.Name)
}

func warnIfOutranked(op *engine.Operation, given argocd.RepositoryCredentials, live *kube.Object) {
	if key := given.OutrankedIn(live); key != "" {
		op.Diags.AddWarning("Argo CD will not use the configured credential", fmt.Sprintf(
			"%s also holds a %s, which comes first. Another tool wrote it, so Terraform leaves it. Remove that key from the Secret.",
			kube.RefOf(live), key))
	}
}

// planFirstWriteOverAPI guards an adopted repository's credentials, which Argo CD's API hides and an update replaces.
func planFirstWriteOverAPI(ctx context.Context, op *engine.Operation, p *engine.Planning[repositoryModel]) error {
	if !p.Prior.adopted() || !p.Connected || p.Replaces() || engine.InGit(p.Planned.ManagedBy) || changesOnlyState(p.Change) {
		return nil
	}
	live, err := op.Lifecycle.Read(ctx, clusters.RefOf(clusters.ArgoCD, p.Prior.ToObject(op)), "")
	if err != nil || live == nil {
		return err
	}
	if kube.SecretValue(live, argocd.InheritsKey) != "" {
		// Argo CD does not count such a key as a credential, so it lends the template's to a repository that has only that.
		op.Diags.AddWarning("This update erases any Google service account key of "+p.Prior.URL.ValueString(),
			"Argo CD's API shows that the repository uses a template's credentials, and shows the same for one that has its own "+
				"gcpServiceAccountKey. If its Secret has that key, give the provider's argocd block a kubernetes block in place of api, "+
				"which keeps it. Otherwise nothing is lost.")
		return nil
	}
	gives := p.Config.credentials() != argocd.RepositoryCredentials{} ||
		!p.Known("password_wo", "ssh_private_key_wo", "client_key_wo", "github_app", "credentials_version")
	if !gives && p.Prior.CredentialsVersion.Equal(p.Planned.CredentialsVersion) {
		return errors.New("this update would erase any credential that the repository has, because Argo CD's API hides credentials and " +
			"replaces them all.\n\nGive the credential, for example as password_wo. If the repository has none, set credentials_version " +
			"to any new value. Or give the provider's argocd block a kubernetes block in place of api, which keeps what is not declared")
	}
	lost := "A bearer token, a Google service account key and insecureOCIForceHttp have no argument, and would be lost."
	if p.Prior.Template.ValueBool() {
		lost = "It hides a template's settings too, such as type and proxy, so give each that it needs. " +
			"If the API did not make the template's Secret, that Secret loses its secret-type label and the API makes another."
	}
	op.Diags.AddWarning("This update replaces all credentials of "+p.Prior.URL.ValueString(),
		"Argo CD's API hides them, so only those in the configuration remain. "+lost+" An update through Kubernetes keeps all of this.")
	return nil
}
