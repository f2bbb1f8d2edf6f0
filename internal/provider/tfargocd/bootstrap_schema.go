package tfargocd

import (
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const (
	registrationProvider = "provider"
	registrationExternal = "external"
	keepWorkloads        = "keep_workloads"
	deleteWorkloads      = "delete_workloads"
)

func onDestroyAttribute(more string) schema.StringAttribute {
	return tfschema.DefaultedEnum("What becomes of the deployed objects when this resource is destroyed. "+
		"Delete hooks, such as a chart's uninstaller, run only with `delete_workloads`."+more,
		keepWorkloads, keepWorkloads, deleteWorkloads)
}

// BootstrapResource defines idp_argocd_bootstrap.
func BootstrapResource() *engine.Definition[bootstrapModel] {
	return &engine.Definition[bootstrapModel]{
		Name: "argocd_bootstrap", Bare: true, Noun: "cluster registration",
		Description: "Waits until a cluster is usable, registers it with Argo CD, and waits until what Argo CD deploys to it is Synced " +
			"and Healthy. " +
			"Its names are `idp_argocd_bootstrap`, and `argocd_bootstrap` with `provider = idp`.",
		Identity: []string{"cluster"},
		Volatile: []string{"applications", "credentials_digest", "secret_uid", "application_uid", "application_tracked_by"},
		MoveFrom: moveFromClusterSecret, MutableIdentity: true,
		Local:   []string{"on_destroy", "abandon_service_account"},
		Timeout: 20 * time.Minute,
		Attributes: tfschema.Attributes{
			"cluster": tfschema.RequiredString("The cluster to register: "+tfschema.ClusterNames+" Changing it forces replacement.",
				clusters.ValidateName),
			"name": tfschema.DerivedString(
				"What Argo CD calls the cluster. Defaults to `cluster`.", "cluster", func(cluster string) string { return cluster }),
			"labels":            tfschema.LabelsAttribute("Labels of the cluster Secret, which ApplicationSets select on."),
			"annotations":       tfschema.AnnotationsAttribute("Annotations of the cluster Secret, which ApplicationSets can read."),
			"project":           tfschema.OptionalString("An AppProject to scope the cluster to. Defaults to none.", tfschema.IsObjectName),
			"namespaces":        tfschema.StringList("The only namespaces that Argo CD may use. Defaults to all.", tfschema.IsDNSLabel),
			"cluster_resources": tfschema.DefaultedBool("With `namespaces`, let Argo CD manage cluster-scoped objects too.", false),
			"shard": tfschema.OptionalInt(
				"The application controller shard that serves the cluster. Defaults to Argo CD's choice.", 0),
			"server": schema.StringAttribute{
				Optional: true, Computed: true, Validators: []validator.String{tfschema.Satisfies(tfschema.IsServer)},
				MarkdownDescription: "URL at which Argo CD reaches the cluster. " +
					"Defaults to the one that the provider uses, or `https://kubernetes.default.svc` for the hub itself. " +
					"Set it if the provider uses a proxy or a loopback address, such as a tunnel's, which the hub cannot use.",
			},
			"ca_certificate": tfschema.OptionalString(
				"CA bundle that Argo CD checks `server` against, as PEM. Defaults to the one that the provider uses. "+
					"Set it if the provider's connection is `insecure`, or Argo CD skips the check too.", tfschema.IsPEM),
			"registration": tfschema.DefaultedEnum(
				"Who writes the cluster Secret. `external` waits for one with this `name` or URL from the Spaces plugin or anything else, "+
					"and ignores the arguments that describe the Secret.",
				registrationProvider, registrationProvider, registrationExternal),
			"application_sets": tfschema.StringList(
				"ApplicationSets that must generate an Application for this cluster, in any namespace that Argo CD serves. Name those that "+
					"may not exist yet, and those that reach the cluster by a generator other than the cluster generator.", tfschema.IsObjectName),
			"wait_for": tfschema.DefaultedEnum(
				"`synced` waits for the bootstrap Application and for those that ApplicationSets generate for this cluster, with their "+
					"children. `registered` waits for the Secret alone.",
				engine.WaitSynced, engine.WaitSynced, engine.WaitRegistered),
			"on_destroy": onDestroyAttribute(
				" With `keep_workloads`, a change of name, labels or annotations is refused if it could make an ApplicationSet delete " +
					"workloads or run a delete hook."),
			"abandon_service_account": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Lets a destroy or an update finish when Argo CD's service account cannot be removed, for example " +
					"because the cluster no longer exists. A warning then names the token that stays behind. " +
					"Apply it before the destroy. Defaults to `false`.",
			},

			"secret_name":            tfschema.ComputedString("Name of the cluster Secret."),
			"inherited_from":         engine.InheritedFromAttribute(),
			"application_manifest":   tfschema.ComputedString("The fields that this resource declares for the bootstrap Application, as YAML."),
			"application_tracked_by": engine.TrackedByAttribute("the bootstrap Application"),
			"secret_uid":             tfschema.ComputedString("UID of the cluster Secret."),
			"application_uid":        tfschema.ComputedString("UID of the bootstrap Application."),
			"credentials_digest": tfschema.ComputedString(
				"32 hexadecimal digits that identify the registered URL, CA and credential. Secret values that you supply are hashed with a " +
					"salt that stays on the hub. When a credential has rotated, the plan says so in a warning. If the same plan also " +
					"changes other arguments, the new digest reaches state at the next refresh."),
			"applications": tfschema.ComputedList(
				"Names of the bootstrap Application and of the generated Applications that the last apply waited for."),
		},
		Blocks:   tfschema.Blocks{"credentials": credentialsBlock(), "application": bootstrapApplicationBlock()},
		Validate: validateBootstrap,
		Needs: func(m *bootstrapModel) []string {
			if m.external() || m.InheritedFrom != nil {
				return []string{clusters.ArgoCD}
			}
			return []string{clusters.ArgoCD, m.Cluster.ValueString()}
		},
		Plan: planBootstrap, Write: writeBootstrap, Refresh: refreshBootstrap, Destroy: destroyBootstrap,
		PlanDestroy: planBootstrapDestroy,
	}
}

func validateBootstrap(a tfschema.Arguments) error {
	if a.Given("cluster_resources") && a.Absent("namespaces") {
		return errors.New("cluster_resources only matters with namespaces: remove it, as Argo CD manages the whole cluster by default")
	}
	if a.StringValue("wait_for") == engine.WaitRegistered && a.Given("application_sets") {
		return errors.New(`application_sets names what to wait for, and wait_for = "registered" waits for none of it: remove one`)
	}
	return nil
}

func credentialsBlock() schema.Block {
	b := tfschema.SingleBlock("What Argo CD logs in with. It is never the credential of the Terraform run. "+
		"Without this block it is `connection_secret` for a control plane, nothing for the hub itself, and `service_account` for any "+
		"other cluster.",
		tfschema.Attributes{
			"source": tfschema.OptionalEnum(tfschema.RequiredNote+"`connection_secret` copies the credential of a control plane or a "+
				"`from_secret` cluster. `service_account` makes one as `argocd cluster add` does. `exec` runs a plugin in Argo CD's Pods. "+
				"`upbound_token` has Argo CD run `up` with `token_wo`.",
				bootstrap.FromConnectionSecret, bootstrap.FromServiceAccount, bootstrap.FromExec, bootstrap.FromUpboundToken),
			"token_wo": tfschema.WriteOnly(
				"For `upbound_token`: a robot token for Argo CD alone. Needs Terraform or OpenTofu 1.11."),
			"service_account_name": tfschema.OptionalString(
				"For `service_account`. An account that the provider made is deleted with the last registration that uses it. "+
					"Any other is used and never deleted. Defaults to `argocd-manager`.", tfschema.IsDNSLabel),
			"service_account_namespace": tfschema.OptionalString("For `service_account`. Defaults to `kube-system`.", tfschema.IsDNSLabel),
			"cluster_role": tfschema.OptionalString(
				"For `service_account`: an existing ClusterRole to bind, such as `controlplane-admin`. Defaults to a new role with all rights."),
		}, tfschema.Requires("source"), tfschema.BlockSatisfies(validateCredentials))
	secretEnv := tfschema.StringMap("Variables that are secret. They go to the hub and never to state. Needs Terraform 1.11.")
	secretEnv.WriteOnly = true
	secretEnv.Sensitive = true
	b.Blocks = tfschema.Blocks{"exec": tfschema.SingleBlock("For `exec`. The program must be in Argo CD's image.", tfschema.Attributes{
		"command":     tfschema.RequiredString("The program."),
		"args":        tfschema.StringList("Its arguments."),
		"env":         tfschema.StringMap("Variables to add to its environment. These are stored in state."),
		"env_wo":      secretEnv,
		"api_version": tfschema.DefaultedString("The plugin's API.", "client.authentication.k8s.io/v1beta1"),
	})}
	return b
}

func validateCredentials(a tfschema.Arguments) error {
	source := a.StringValue("source")
	if source == bootstrap.FromExec && a.Absent("exec") {
		return errors.New(`source "exec" needs an exec block`)
	}
	if source == bootstrap.FromUpboundToken && a.Absent("token_wo") {
		return errors.New(`source "upbound_token" needs token_wo`)
	}
	for name, owner := range map[string]string{
		"token_wo": bootstrap.FromUpboundToken, "exec": bootstrap.FromExec, "cluster_role": bootstrap.FromServiceAccount,
		"service_account_name": bootstrap.FromServiceAccount, "service_account_namespace": bootstrap.FromServiceAccount,
	} {
		if source != "" && source != owner && a.Given(name) {
			return fmt.Errorf("remove %s, which is only for source %q", name, owner)
		}
	}
	return nil
}

func bootstrapApplicationBlock() schema.Block {
	return tfschema.SingleBlock(
		"An Application that syncs a Git folder into this cluster, automatically.", tfschema.Merged(automatedAttributes(), tfschema.Attributes{
			"name": tfschema.DerivedString(
				"The Application's name. Defaults to the `cluster` argument in lower case, with `-` for each character that a name cannot "+
					"hold, followed by `-bootstrap`: `default/prod` gives `default-prod-bootstrap`. A new name makes a new Application "+
					"and then deletes the old one, keeping its workloads.",
				"cluster", bootstrap.DefaultApplicationName, tfschema.IsObjectName),
			"managed_by":   engine.ManagedByAttribute(),
			"repo_url":     tfschema.RequiredString("The Git repository.", tfschema.IsRepositoryURL),
			"path":         tfschema.DefaultedString("The folder in it.", "."),
			"revision":     tfschema.DefaultedString("A branch, tag or commit.", "HEAD"),
			"recurse":      tfschema.DefaultedBool("Read plain manifests from subfolders too.", false),
			"project":      tfschema.DefaultedString("Its AppProject.", "default", tfschema.IsObjectName),
			"namespace":    tfschema.OptionalString("Namespace for manifests that name none. Defaults to none.", tfschema.IsDNSLabel),
			"sync_options": syncOptionsAttribute(),
		}))
}
