package tffleet

import (
	"errors"
	"regexp"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// GitRepoResource defines idp_fleet_git_repo.
func GitRepoResource() *engine.Definition[gitRepoModel] {
	return engine.ForObject(engine.Definition[gitRepoModel]{
		Name: "fleet_git_repo", Noun: "GitRepo",
		Description:      "A Rancher Fleet GitRepo. An apply ends when its Bundles are ready at the current commit, on at least one cluster.",
		Identity:         []string{"namespace", "name"},
		Volatile:         []string{"write_id", "commit"},
		OptionalIdentity: []string{"namespace"},
		Timeout:          20 * time.Minute,
		MoveFrom:         engine.MovesFromKind(kinds.GitRepo, "namespace"),
		Attributes: tfschema.Merged(fleetAttributes("GitRepo"), tfschema.Attributes{
			"repo_url": tfschema.RequiredString("The Git repository.", tfschema.IsRepositoryURL),
			"branch":   tfschema.OptionalString("The branch to follow. Defaults to Fleet's `master`."),
			"revision": tfschema.OptionalString("A commit or tag, in place of `branch`."),
			"paths": tfschema.StringList("The folders to deploy. Defaults to the root. " +
				"Fleet deletes the Bundles of a dropped path even if the new path is misspelled, and ignores a missing path among several."),
			"target_namespace": tfschema.OptionalString("Force every object into this namespace. Defaults to none.", tfschema.IsDNSLabel),
			"service_account":  tfschema.OptionalString("The downstream service account to deploy as. Defaults to the agent's."),
			"client_secret_name": tfschema.OptionalString(
				"An existing Secret with the Git credentials, in place of a `credentials` block.", tfschema.IsObjectName),
			"helm_secret_name": tfschema.OptionalString(
				"An existing Secret with the credentials for charts, in place of a `helm_credentials` block.", tfschema.IsObjectName),
			"helm_repo_url_regex": tfschema.OptionalString("The chart URLs to which the Helm credentials may be sent. "+
				"Fleet matches it against `helm.repo` as `fleet.yaml` spells it, or else `helm.chart`. "+
				"Start it with `^https://` or `^oci://` and end the host with `(/|$)`, so that no other host matches.", isRegex),
			"ca_certificate":   tfschema.OptionalString("The CA bundle that verifies the Git server, as PEM.", tfschema.IsPEM),
			"extra":            tfschema.ExtraAttribute("the GitRepo's `spec`", "deleteNamespace"),
			"polling_interval": tfschema.OptionalString("How often Fleet looks at Git. Defaults to Fleet's `15s`.", tfschema.IsDuration),
			"keep_resources": tfschema.DefaultedBool("Leave workloads running, with nothing to manage them, whenever Fleet stops deploying them: when "+
				"this resource is destroyed, a path is dropped or misspelled, a folder leaves Git, or a cluster stops matching. "+
				"An object that is removed from a folder is still deleted. A change of this argument takes effect only once Fleet has deployed it, which "+
				"it does not while paused.", true),
			"force_sync_generation": tfschema.OptionalInt("Raise it to deploy again.", 1),
			"wait_for": tfschema.DefaultedEnum(
				"What a create or update waits for.", engine.WaitReady, engine.WaitReady, engine.WaitNone),
			"commit": tfschema.ComputedString("The commit that Fleet last fetched."),
		}),
		Blocks: tfschema.Blocks{
			"target": tfschema.ListBlock(
				"Which clusters to deploy to. The criteria of one target must all hold. Without any, Fleet uses the ClusterGroup `default`.",
				0, tfschema.Attributes{
					"name":             tfschema.OptionalString("A name for the target."),
					"cluster_name":     tfschema.OptionalString("One Cluster."),
					"cluster_group":    tfschema.OptionalString("One ClusterGroup."),
					"cluster_selector": tfschema.OptionalString("A label selector on Clusters.", tfschema.IsManifestSelector),
					"all_clusters":     tfschema.DefaultedBool("Every Cluster in the namespace, in place of `cluster_selector`.", false),
					"cluster_group_selector": tfschema.OptionalString(
						"A label selector on ClusterGroups. `\"\"` matches all.", tfschema.IsManifestSelector),
				}, nil, tfschema.BlockSatisfies(func(a tfschema.Arguments) error {
					if a.Absent("cluster_name") && a.Absent("cluster_group") && a.Absent("cluster_selector") &&
						a.Absent("all_clusters") && a["cluster_group_selector"].IsNull() {
						return errors.New(`a target with no criterion matches no cluster: write all_clusters = true for all`)
					}
					return a.AtMostOneOf("all_clusters", "cluster_selector")
				})),
			"credentials": tfschema.SingleBlock(
				"Git credentials, which go to a Secret beside the GitRepo and never to state. Needs Terraform or OpenTofu 1.11.",
				tfschema.Attributes{
					"username":           tfschema.OptionalString("For HTTPS."),
					"password_wo":        tfschema.WriteOnly("The password or token for `username`."),
					"ssh_private_key_wo": tfschema.WriteOnly("For SSH, in place of `username` and `password_wo`.", tfschema.IsPEM),
					"known_hosts":        tfschema.OptionalString("For SSH: the host keys to accept."),
				}, tfschema.BlockSatisfies(func(a tfschema.Arguments) error {
					if a.Given("password_wo") {
						return errors.Join(a.Require("username"), a.AtMostOneOf("password_wo", "ssh_private_key_wo"))
					}
					return errors.Join(a.ExactlyOneOf("password_wo", "ssh_private_key_wo"), a.AtMostOneOf("username", "ssh_private_key_wo"))
				})),
			"helm_credentials": tfschema.SingleBlock(
				"Credentials for private charts, which go to a Secret beside the GitRepo and never to state. "+
					"Needs `helm_repo_url_regex`, and Terraform or OpenTofu 1.11.",
				tfschema.Attributes{
					"username":       tfschema.RequiredString("For the chart repository or the OCI registry."),
					"password_wo":    tfschema.WriteOnly(tfschema.RequiredNote + "The password or token for `username`."),
					"ca_certificate": tfschema.OptionalString("The CA bundle that verifies it, as PEM.", tfschema.IsPEM),
				}, tfschema.Requires("password_wo")),
			"correct_drift": tfschema.SingleBlock("Undo changes that are made in the clusters.", tfschema.Attributes{
				"force": tfschema.DefaultedBool("Recreate objects that cannot be patched.", false),
			}),
		},
		Validate: func(a tfschema.Arguments) error {
			if a.Given("helm_credentials") && a.Absent("helm_repo_url_regex") {
				return errors.New(`helm_credentials needs helm_repo_url_regex, such as "^https://charts\\.example\\.com(/|$)". ` +
					"Without it Fleet sends them to no chart repository or, in older releases, to every one")
			}
			return errors.Join(a.AtMostOneOf("branch", "revision"), a.AtMostOneOf("credentials", "client_secret_name"),
				a.AtMostOneOf("helm_credentials", "helm_secret_name"))
		},
		ValidateModel: func(m *gitRepoModel) error { return m.gitRepo().CheckExtra() },
		Plan:          planGitRepo,
	}, engine.Object[gitRepoModel]{
		Prepare: prepareGitRepo,
		Export:  exportGitRepo,
		Delete:  deleteGitRepo,
	})
}

func isRegex(text string) error {
	_, err := regexp.Compile(text)
	return err
}
