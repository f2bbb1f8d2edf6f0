package provider

import (
	"errors"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
)

func gitRepoResource() *definition[gitRepoModel] {
	return forObject(definition[gitRepoModel]{
		Name: "fleet_git_repo", Noun: "GitRepo",
		Description:      "A Rancher Fleet GitRepo. An apply ends when its Bundles are ready at the current commit, on at least one cluster.",
		Identity:         []string{"namespace", "name"},
		Volatile:         []string{"write_id", "commit"},
		OptionalIdentity: []string{"namespace"},
		Timeout:          20 * time.Minute,
		MoveFrom:         movesFromKind(kinds.GitRepo, "namespace"),
		Attributes: merged(fleetAttributes("GitRepo"), attributes{
			"repo_url":              requiredString("The Git repository.", isRepositoryURL),
			"branch":                optionalString("The branch to follow. Defaults to Fleet's `master`."),
			"revision":              optionalString("A commit or tag, in place of `branch`."),
			"paths":                 stringList("The folders to deploy. Defaults to the root."),
			"target_namespace":      optionalString("Force every object into this namespace. Defaults to none.", isDNSLabel),
			"service_account":       optionalString("The downstream service account to deploy as. Defaults to the agent's."),
			"client_secret_name":    optionalString("An existing Secret with the Git credentials, in place of a `credentials` block.", isObjectName),
			"polling_interval":      optionalString("How often Fleet looks at Git. Defaults to Fleet's `15s`.", isDuration),
			"keep_resources":        defaultedBool("Keep the workloads when this resource is destroyed.", true),
			"force_sync_generation": optionalInt("Raise it to deploy again.", 1),
			"wait_for":              defaultedEnum("What a create or update waits for.", waitReady, waitReady, waitNone),
			"commit":                computedString("The commit that Fleet last fetched."),
		}),
		Blocks: blocks{
			"target": listBlock("Which clusters to deploy to. The criteria of one target must all hold. Without any, Fleet uses the ClusterGroup `default`.", 0, attributes{
				"name":                   optionalString("A name for the target."),
				"cluster_name":           optionalString("One Cluster."),
				"cluster_group":          optionalString("One ClusterGroup."),
				"cluster_selector":       optionalString("A label selector on Clusters.", isManifestSelector),
				"all_clusters":           defaultedBool("Every Cluster in the namespace, in place of `cluster_selector`.", false),
				"cluster_group_selector": optionalString("A label selector on ClusterGroups. `\"\"` matches all.", isManifestSelector),
			}, nil, blockSatisfies(func(a arguments) error {
				if a.absent("cluster_name") && a.absent("cluster_group") && a.absent("cluster_selector") && a.absent("all_clusters") && a["cluster_group_selector"].IsNull() {
					return errors.New(`a target with no criterion matches no cluster: write all_clusters = true for all`)
				}
				return a.atMostOneOf("all_clusters", "cluster_selector")
			})),
			"credentials": singleBlock("Git credentials, which go to a Secret beside the GitRepo and never to state. Needs Terraform or OpenTofu 1.11.", attributes{
				"username":           optionalString("For HTTPS."),
				"password_wo":        writeOnly("Its password or token."),
				"ssh_private_key_wo": writeOnly("For SSH, in place of the two above.", isPEM),
				"known_hosts":        optionalString("For SSH: the host keys to accept."),
			}, blockSatisfies(func(a arguments) error {
				if a.given("password_wo") {
					return errors.Join(a.require("username"), a.atMostOneOf("password_wo", "ssh_private_key_wo"))
				}
				return errors.Join(a.exactlyOneOf("password_wo", "ssh_private_key_wo"), a.atMostOneOf("username", "ssh_private_key_wo"))
			})),
			"correct_drift": singleBlock("Undo changes that are made in the clusters.", attributes{
				"force": defaultedBool("Recreate objects that cannot be patched.", false),
			}),
		},
		Validate: func(a arguments) error {
			return errors.Join(a.atMostOneOf("branch", "revision"), a.atMostOneOf("credentials", "client_secret_name"))
		},
		Plan: planGitRepo,
	}, Object[gitRepoModel]{
		Prepare: prepareGitRepo,
		Export:  exportGitRepo,
		Delete:  deleteGitRepo,
	})
}
