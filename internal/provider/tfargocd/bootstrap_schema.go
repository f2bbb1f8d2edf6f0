package tfargocd

import (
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
		Description: "Waits until a cluster is usable, registers it with Argo CD, and waits until what Argo CD deploys to it is Synced and Healthy. " +
			"The registration is a cluster Secret on the hub, which is the cluster that Argo CD runs in. " +
			"See [Registering clusters](../guides/registering-clusters.md). With `provider = idp`, the type can also be written `argocd_bootstrap`.",
		Identity: []string{"cluster"},
		Volatile: []string{"applications", "credentials_digest", "secret_uid", "application_uid", "application_tracked_by"},
		MoveFrom: moveFromClusterSecret, MutableIdentity: true,
		Local:   []string{"on_destroy", "abandon_service_account"},
		Timeout: 20 * time.Minute,
		Attributes: tfschema.Attributes{
			"cluster": tfschema.RequiredString("The cluster to register: " + tfschema.ClusterNames + " With `server` and a credential that " +
				"you supply, it is any name, and the provider needs no connection to the cluster. Changing it forces replacement."),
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
				Optional: true, Computed: true, Validators: []validator.String{tfschema.Satisfies(isRegisteredServer)},
				MarkdownDescription: "URL at which Argo CD reaches the cluster, or its EKS ARN for Amazon's managed Argo CD. " +
					"Defaults to the one that the provider uses, or `https://kubernetes.default.svc` for the hub itself. " +
					"Set it if the provider uses a proxy or a loopback address, such as a tunnel's, which the hub cannot use.",
			},
			"ca_certificate": tfschema.OptionalString(
				"CA bundle that Argo CD checks `server` against, as PEM. Defaults to the one that the provider uses, or to the "+
					"public CAs where it uses no connection. "+
					"Set it if the provider's connection is `insecure`, or Argo CD skips the check too.", tfschema.IsPEM),
			"tls_server_name": tfschema.OptionalString("The name that Argo CD expects in the cluster's certificate. Defaults to the " +
				"host of `server`, or without `server` to the name that the provider expects."),
			"proxy_url": tfschema.OptionalString("An `http`, `https` or `socks5` proxy through which Argo CD reaches the cluster. "+
				"By default a proxy that someone else has put in the Secret stays.", isProxyWithoutLogin),
			"proxy_url_wo": tfschema.WriteOnly(
				"In place of `proxy_url`, for a URL that holds a user name or password. Needs Terraform or OpenTofu 1.11.", isProxy),
			"registration": tfschema.DefaultedEnum(
				"Who writes the cluster Secret. `external` waits for one with this `name` or URL from the Spaces plugin or anything else, "+
					"and ignores the arguments that describe the Secret. A change to `external` deletes this resource's Secret, once the other "+
					"has all that ApplicationSets and Applications use. See [Leave a registration to another tool]"+
					"(../guides/registering-clusters.md#leave-a-registration-to-another-tool).",
				registrationProvider, registrationProvider, registrationExternal),
			"application_sets": tfschema.StringList(
				"ApplicationSets that must generate an Application for this cluster, in any namespace that Argo CD serves. Name a set that "+
					"may not exist yet, or that reaches the cluster by a Git or plugin generator and has made no Application for it yet. "+
					"The wait finds the others by itself.", tfschema.IsObjectName),
			"skip_application_sets": tfschema.StringList(
				"ApplicationSets that the wait leaves out although they select this cluster, such as another team's.", tfschema.IsObjectName),
			"wait_for": tfschema.DefaultedEnum(
				"`synced` waits for the bootstrap Application and for those that ApplicationSets generate for this cluster, with their children. "+
					"`registered` waits only until the cluster Secret exists.",
				engine.WaitSynced, engine.WaitSynced, engine.WaitRegistered),
			"on_destroy": onDestroyAttribute(
				" With `keep_workloads`, a change of name, address, project, labels or annotations is refused if it could make an " +
					"ApplicationSet delete workloads or run a delete hook."),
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
		Validate: validateBootstrap, ValidateModel: checkBootstrapApplication,
		Needs: func(m *bootstrapModel) []string {
			// Only the configuration shows whether a supplied credential comes with an address, so the plan checks that.
			if m.external() || m.InheritedFrom != nil || m.Imported() || bootstrap.IsSupplied(m.Credentials.credentials().Source) {
				return []string{clusters.ArgoCD}
			}
			return []string{clusters.ArgoCD, m.Cluster.ValueString()}
		},
		Plan: planBootstrap, Write: writeBootstrap, Refresh: refreshBootstrap, Destroy: destroyBootstrap,
		PlanDestroy: planBootstrapDestroy,
	}
}
