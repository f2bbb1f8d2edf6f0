package provider

import (
	"cmp"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const (
	defaultGitBranch = "main"
	defaultGitFolder = "clusters"
)

type gitOpsModel struct {
	RepoURL       types.String `tfsdk:"repo_url"`
	Branch        types.String `tfsdk:"branch"`
	Path          types.String `tfsdk:"path"`
	ReviewBranch  types.String `tfsdk:"review_branch"`
	Username      types.String `tfsdk:"username"`
	Password      types.String `tfsdk:"password"`
	SSHPrivateKey types.String `tfsdk:"ssh_private_key"`
	KnownHosts    types.String `tfsdk:"known_hosts"`
	CACertificate types.String `tfsdk:"ca_certificate"`
	AuthorName    types.String `tfsdk:"author_name"`
	AuthorEmail   types.String `tfsdk:"author_email"`
}

func gitOpsBlock() schema.Block {
	return tfschema.SingleBlock("The Git repository that Argo CD syncs. With it, `managed_by = \"gitops\"` commits an object's manifest, "+
		"and going back to `\"terraform\"` removes it. No `git` program, SSH agent or file in the home folder is used.", tfschema.Attributes{
		"repo_url": tfschema.RequiredString("The URL to clone, with no credential in it: `https://host/team/repo.git`, " +
			"`git@host:team/repo.git` or `ssh://git@host:2222/team/repo.git`. HTTPS honours `HTTPS_PROXY` and `NO_PROXY`."),
		"branch": tfschema.OptionalString("The branch that Argo CD syncs. It must exist. Defaults to `" + defaultGitBranch + "`."),
		"path": tfschema.OptionalString("The folder that holds a folder of manifests for each cluster, or `.` for the repository's root. "+
			"Give the `gitops-carrier` module the same one. Defaults to `"+defaultGitFolder+"`.", gitrepo.CheckFolder),
		"review_branch": tfschema.OptionalString("Where commits go if `branch` is protected. The apply then waits until you merge it. " +
			"It is created when needed, and workspaces can share it. If you merge with a rebase, have your Git host delete it afterwards. " +
			"Defaults to none, which pushes to `branch`."),
		"username": tfschema.OptionalString("The user to sign in as. Defaults to the one in `repo_url`, or else to `git`."),
		"password": tfschema.Sensitive(tfschema.OptionalString("For HTTPS, a password or an access token that may push.")),
		"ssh_private_key": tfschema.Sensitive(tfschema.OptionalString(
			"Required for SSH. A private key that may push, as `ssh-keygen` writes it and with no passphrase.")),
		"known_hosts":    tfschema.OptionalString("Required for SSH. The server's host keys, as `ssh-keyscan` prints them: the text, and not a file's name."),
		"ca_certificate": tfschema.OptionalString("For HTTPS, the CAs to trust, as PEM. Defaults to the system's."),
		"author_name":    tfschema.OptionalString("The author of the commits. Defaults to `" + gitrepo.DefaultAuthorName + "`."),
		"author_email":   tfschema.OptionalString("The author's email address, which some hosts check on a push. Defaults to `" + gitrepo.DefaultAuthorEmail + "`."),
	}, tfschema.BlockSatisfies(checkGitOpsBlock))
}

// checkGitOpsBlock judges the arguments that are known, so one that comes from another resource does not delay the errors of the rest.
func checkGitOpsBlock(arguments tfschema.Arguments) error {
	// The block's own check reports a missing repo_url.
	pending := []string{"repo_url"}
	for name, value := range arguments {
		if value.IsUnknown() {
			pending = append(pending, name)
		}
	}
	get := func(name string) types.String {
		value, _ := arguments[name].(types.String)
		return value
	}
	if get("path").Equal(types.StringValue("")) {
		return errors.New("path is empty: name a folder, or write \".\" for the repository's root")
	}
	return gitOpsModel{
		RepoURL: get("repo_url"), Branch: get("branch"), ReviewBranch: get("review_branch"),
		Username: get("username"), Password: get("password"), CACertificate: get("ca_certificate"),
		SSHPrivateKey: get("ssh_private_key"), KnownHosts: get("known_hosts"),
		AuthorName: get("author_name"), AuthorEmail: get("author_email"),
	}.config().CheckWithout(pending...)
}

// config leaves empty what is not known yet. An unknown or empty branch does not get the default, which may be the wrong one.
func (m gitOpsModel) config() gitrepo.Config {
	config := gitrepo.Config{
		URL: m.RepoURL.ValueString(), Branch: m.Branch.ValueString(), ReviewBranch: m.ReviewBranch.ValueString(),
		Username: m.Username.ValueString(), Password: m.Password.ValueString(), CACertificate: m.CACertificate.ValueString(),
		SSHPrivateKey: m.SSHPrivateKey.ValueString(), KnownHosts: m.KnownHosts.ValueString(),
		AuthorName: m.AuthorName.ValueString(), AuthorEmail: m.AuthorEmail.ValueString(),
	}
	if m.Branch.IsNull() {
		config.Branch = defaultGitBranch
	}
	return config
}

func (m gitOpsModel) folder() string { return cmp.Or(m.Path.ValueString(), defaultGitFolder) }
