package tffleet

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

type gitCredentialsModel struct {
	Username      types.String `tfsdk:"username"`
	Password      types.String `tfsdk:"password_wo"`
	SSHPrivateKey types.String `tfsdk:"ssh_private_key_wo"`
	KnownHosts    types.String `tfsdk:"known_hosts"`
}

type helmCredentialsModel struct {
	Username types.String `tfsdk:"username"`
	Password types.String `tfsdk:"password_wo"`
	CA       types.String `tfsdk:"ca_certificate"`
}

// gitSecret returns the Secret for a credentials block, or nil if there is none.
// The write-only values are in it only if the block was read from the configuration.
func (m *gitRepoModel) gitSecret(c *gitCredentialsModel) *kube.Object {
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

// helmSecret is gitSecret for a helm_credentials block.
func (m *gitRepoModel) helmSecret(c *helmCredentialsModel) *kube.Object {
	if c == nil {
		return nil
	}
	return fleet.HelmCredentials{Username: c.Username.ValueString(), Password: c.Password.ValueString(), CA: pemOf(c.CA)}.
		Secret(m.Namespace.ValueString(), m.Name.ValueString())
}

// secrets returns those of the blocks that config has.
func (m *gitRepoModel) secrets(config *gitRepoModel) []*kube.Object {
	return slices.DeleteFunc([]*kube.Object{m.gitSecret(config.Credentials), m.helmSecret(config.HelmCredentials)},
		func(secret *kube.Object) bool { return secret == nil })
}

func planGitRepo(ctx context.Context, op *engine.Operation, p *engine.Planning[gitRepoModel]) (err error) {
	secrets := p.Planned.secrets(p.Config)
	if len(secrets) == 0 || p.Prior == nil || !p.Connected || engine.InGit(p.Planned.ManagedBy) {
		return nil
	}
	if !p.Known("credentials", "helm_credentials", "namespace", "name") {
		p.Stale = true
		return nil
	}
	for _, secret := range secrets {
		err = errors.Join(err, p.StaleIfDiffers(ctx, op, clusters.Fleet, secret, nil))
	}
	return err
}

func prepareGitRepo(_ context.Context, op *engine.Operation, c engine.Change[gitRepoModel]) (engine.WriteHooks, error) {
	c.Planned.RenewWriteID()
	return engine.WriteHooks{
		Prerequisites: fleet.AsPrerequisites(c.Planned.ToObject(op), c.Planned.secrets(c.Config)...),
		AfterWrite: func(ctx context.Context, applied lifecycle.Applied) (err error) {
			repo := applied.Object
			// The object says which Secrets it used, so this also covers a resumed create, which has no state.
			for _, old := range fleet.SecretsOf(applied.Before) {
				if fleet.IsOwnSecret(repo.GetName(), old) && !slices.Contains(fleet.SecretsOf(repo), old) {
					secret := kube.Secret.Named(repo.GetNamespace(), old).New()
					err = errors.Join(err, op.Lifecycle.RemoveDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, repo, secret)))
				}
			}
			return err
		},
	}, nil
}

func deleteGitRepo(ctx context.Context, op *engine.Operation, m *gitRepoModel, live *kube.Object) (err error) {
	if err := op.Lifecycle.Delete(ctx, clusters.Fleet, live); err != nil {
		return err
	}
	for _, secret := range m.secrets(m) {
		err = errors.Join(err, op.Lifecycle.RemoveDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, live, secret)))
	}
	return err
}
