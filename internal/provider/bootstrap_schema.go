package provider

import (
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

const (
	registrationProvider = "provider"
	registrationExternal = "external"
	keepWorkloads        = "keep_workloads"
	deleteWorkloads      = "delete_workloads"
)

func onDestroyAttribute(more string) schema.StringAttribute {
	return defaultedEnum("What becomes of the deployed objects when this resource is destroyed."+more, keepWorkloads, keepWorkloads, deleteWorkloads)
}

func bootstrapResource() *definition[bootstrapModel] {
	return &definition[bootstrapModel]{
		Name: "argocd_bootstrap", Bare: true, Noun: "cluster registration",
		Description: "Waits until a cluster is usable, registers it with Argo CD, and waits until what Argo CD deploys to it is Synced and Healthy. " +
			"Its names are `idp_argocd_bootstrap`, and `argocd_bootstrap` with `provider = idp`.",
		Identity: []string{"cluster"},
		Volatile: []string{"applications", "credentials_digest", "secret_uid", "application_uid", "application_tracked_by"},
		MoveFrom: moveFromClusterSecret, MutableIdentity: true,
		Local:   []string{"on_destroy"},
		Timeout: 20 * time.Minute,
		Attributes: attributes{
			"cluster":           requiredString("The cluster to register: "+clusterNames+" Changing it forces replacement.", clusters.ValidateName),
			"name":              derivedString("What Argo CD calls the cluster. Defaults to `cluster`.", "cluster", func(cluster string) string { return cluster }),
			"labels":            labelsAttribute("Labels of the cluster Secret, which ApplicationSets select on."),
			"annotations":       annotationsAttribute("Annotations of the cluster Secret, which ApplicationSets can read."),
			"project":           optionalString("An AppProject to scope the cluster to. Defaults to none.", isObjectName),
			"namespaces":        stringList("The only namespaces that Argo CD may use. Defaults to all.", isDNSLabel),
			"cluster_resources": defaultedBool("With `namespaces`, let Argo CD manage cluster-scoped objects too.", false),
			"shard":             optionalInt("The application controller shard that serves the cluster. Defaults to Argo CD's choice.", 0),
			"server": schema.StringAttribute{
				Optional: true, Computed: true, Validators: []validator.String{satisfies(isServer)},
				MarkdownDescription: "URL at which Argo CD reaches the cluster. Defaults to the one that the provider uses, or `https://kubernetes.default.svc` for the hub itself.",
			},
			"ca_certificate": optionalString("CA bundle that Argo CD checks `server` against, as PEM. Defaults to the one that the provider uses.", isPEM),
			"registration": defaultedEnum("Who writes the cluster Secret. `external` waits for one with this `name` or URL from the Spaces plugin or anything else, and ignores the arguments that describe the Secret.",
				registrationProvider, registrationProvider, registrationExternal),
			"application_sets": stringList("ApplicationSets that must generate an Application for this cluster. Name those that may not exist yet.", isObjectName),
			"wait_for": defaultedEnum("`synced` waits for the bootstrap Application and for those that ApplicationSets generate for this cluster, with their children. `registered` waits for the Secret alone.",
				waitSynced, waitSynced, waitRegistered),
			"on_destroy": onDestroyAttribute(" With `keep_workloads`, a change of labels or name that would make an ApplicationSet delete workloads is refused."),

			"secret_name":            computedString("Name of the cluster Secret."),
			"inherited_from":         inheritedFromAttribute(),
			"application_manifest":   computedString("The bootstrap Application as YAML, fit to commit to Git."),
			"application_tracked_by": trackedByAttribute("the bootstrap Application"),
			"secret_uid":             computedString("UID of the cluster Secret."),
			"application_uid":        computedString("UID of the bootstrap Application."),
			"credentials_digest":     computedString("A SHA-256 digest of the registered URL, CA and credential. A plan shows it changing when any of them has rotated."),
			"applications":           computedList("Names of the bootstrap Application and of the generated Applications that the last apply waited for."),
		},
		Blocks:   blocks{"credentials": credentialsBlock(), "application": bootstrapApplicationBlock()},
		Validate: validateBootstrap,
		Needs: func(m *bootstrapModel) []string {
			if m.external() || m.InheritedFrom != nil {
				return []string{clusters.ArgoCD}
			}
			return []string{clusters.ArgoCD, m.Cluster.ValueString()}
		},
		Plan: planBootstrap, Write: writeBootstrap, Refresh: refreshBootstrap, Destroy: destroyBootstrap,
	}
}

func validateBootstrap(a arguments) error {
	if a.given("cluster_resources") && a.absent("namespaces") {
		return errors.New("cluster_resources only matters with namespaces: remove it, as Argo CD manages the whole cluster by default")
	}
	if a.stringValue("wait_for") == waitRegistered && a.given("application_sets") {
		return errors.New(`application_sets names what to wait for, and wait_for = "registered" waits for none of it: remove one`)
	}
	return nil
}

func credentialsBlock() schema.Block {
	b := singleBlock("What Argo CD logs in with. It is never the credential of the Terraform run. "+
		"Without this block it is `connection_secret` for a control plane, nothing for the hub itself, and `service_account` for any other cluster.", attributes{
		"source": optionalEnum(requiredNote+"`connection_secret` copies the credential of a control plane or a `from_secret` cluster. `service_account` makes one as `argocd cluster add` does. `exec` runs a plugin in Argo CD's Pods. `upbound_token` has Argo CD run `up` with `token_wo`.",
			argocd.FromConnectionSecret, argocd.FromServiceAccount, argocd.FromExec, argocd.FromUpboundToken),
		"token_wo":                  writeOnly("For `upbound_token`: a robot token for Argo CD alone. Needs Terraform or OpenTofu 1.11."),
		"service_account_name":      optionalString("For `service_account`. An existing account is used and never deleted. Defaults to `argocd-manager`.", isDNSLabel),
		"service_account_namespace": optionalString("For `service_account`. Defaults to `kube-system`.", isDNSLabel),
		"cluster_role":              optionalString("For `service_account`: an existing ClusterRole to bind, such as `controlplane-admin`. Defaults to a new role with all rights."),
	}, requires("source"), blockSatisfies(validateCredentials))
	secretEnv := stringMap("Variables that are secret. They go to the hub and never to state. Needs Terraform 1.11.")
	secretEnv.WriteOnly, secretEnv.Sensitive = true, true
	b.Blocks = blocks{"exec": singleBlock("For `exec`. The program must be in Argo CD's image.", attributes{
		"command":     requiredString("The program."),
		"args":        stringList("Its arguments."),
		"env":         stringMap("Variables to add to its environment. These are stored in state."),
		"env_wo":      secretEnv,
		"api_version": defaultedString("The plugin's API.", "client.authentication.k8s.io/v1beta1"),
	})}
	return b
}

func validateCredentials(a arguments) error {
	source := a.stringValue("source")
	if source == argocd.FromExec && a.absent("exec") {
		return errors.New(`source "exec" needs an exec block`)
	}
	if source == argocd.FromUpboundToken && a.absent("token_wo") {
		return errors.New(`source "upbound_token" needs token_wo`)
	}
	for name, owner := range map[string]string{
		"token_wo": argocd.FromUpboundToken, "exec": argocd.FromExec, "cluster_role": argocd.FromServiceAccount,
		"service_account_name": argocd.FromServiceAccount, "service_account_namespace": argocd.FromServiceAccount,
	} {
		if source != "" && source != owner && a.given(name) {
			return fmt.Errorf("remove %s, which is only for source %q", name, owner)
		}
	}
	return nil
}

func bootstrapApplicationBlock() schema.Block {
	return singleBlock("An Application that syncs a Git folder into this cluster, automatically.", merged(automatedAttributes(), attributes{
		"name":         derivedString("Its name. Defaults to the cluster's, normalised, followed by `-bootstrap`.", "cluster", argocd.DefaultApplicationName, isObjectName),
		"managed_by":   managedByAttribute(),
		"repo_url":     requiredString("The Git repository.", isRepositoryURL),
		"path":         defaultedString("The folder in it.", "."),
		"revision":     defaultedString("A branch, tag or commit.", "HEAD"),
		"recurse":      defaultedBool("Read plain manifests from subfolders too.", false),
		"project":      defaultedString("Its AppProject.", "default", isObjectName),
		"namespace":    optionalString("Namespace for manifests that name none. Defaults to none.", isDNSLabel),
		"sync_options": syncOptionsAttribute(),
	}))
}
