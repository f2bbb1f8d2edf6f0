package provider

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// taint is the value of on_failed_create that saves a failed create.
const taint = "taint"

type providerModel struct {
	Owner          types.String          `tfsdk:"owner"`
	Kubernetes     *connectionModel      `tfsdk:"kubernetes"`
	Spaces         *spacesModel          `tfsdk:"spaces"`
	ArgoCD         *argoCDModel          `tfsdk:"argocd"`
	OnFailedCreate types.String          `tfsdk:"on_failed_create"`
	SkipDryRun     types.Bool            `tfsdk:"skip_dry_run"`
	Fleet          *fleetConnectionModel `tfsdk:"fleet"`
	GitOps         *gitOpsModel          `tfsdk:"gitops"`
	Notify         *notifyModel          `tfsdk:"notify"`
	Clusters       []clusterModel        `tfsdk:"cluster"`
}

type fleetConnectionModel struct {
	Kubernetes *connectionModel `tfsdk:"kubernetes"`
}

type fromSecretModel struct {
	Cluster   types.String `tfsdk:"cluster"`
	Namespace types.String `tfsdk:"namespace"`
	Name      types.String `tfsdk:"name"`
	Key       types.String `tfsdk:"key"`
}

type spacesModel struct {
	Upbound    *upboundModel    `tfsdk:"upbound"`
	Kubernetes *connectionModel `tfsdk:"kubernetes"`
}

type argoCDModel struct {
	Namespace        types.String     `tfsdk:"namespace"`
	RetryFailedSyncs types.Bool       `tfsdk:"retry_failed_syncs"`
	API              *argoCDAPIModel  `tfsdk:"api"`
	Kubernetes       *connectionModel `tfsdk:"kubernetes"`
}

type clusterModel struct {
	connectionModel
	Name       types.String     `tfsdk:"name"`
	FromSecret *fromSecretModel `tfsdk:"from_secret"`
}

func providerSchema() schema.Schema {
	clusterAttributes := map[string]schema.Attribute{
		"name": schema.StringAttribute{
			Required: true, MarkdownDescription: "What `cluster` arguments call this cluster.",
			Validators: []validator.String{stringvalidator.NoneOf(clusters.Reserved...), tfschema.Satisfies(tfschema.IsClusterBlockName)},
		},
	}
	maps.Copy(clusterAttributes, connectionAttributes(false))
	return schema.Schema{
		MarkdownDescription: "Creates Upbound Spaces control planes, waits until things are ready, and registers clusters with Argo CD.",
		Attributes: map[string]schema.Attribute{
			"skip_dry_run": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Do not ask the cluster during plan whether it would accept each change. " +
					"(It is never asked about a Secret, over REST, or while its namespace or kind is missing.) " +
					"That is needed when the same run changes the CRD or the policy that decides. Off by default.",
			},
			"on_failed_create": tfschema.OptionalEnum("What a create that fails leaves in state. With `resume` it leaves nothing, and the next apply "+
				"carries on with the same object. With `taint` it is saved, so `destroy` removes it and the next apply replaces it, which suits "+
				"short-lived environments. A resource with `deletion_protection` always resumes. Defaults to `resume`.", "resume", taint),
			"owner": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "Names this workspace on each object that it writes. `idp_inventory` reports it, an import of " +
					"another owner's object warns, and only the same owner resumes an unfinished create. " +
					"Give each workspace that shares a cluster its own. Defaults to the HCP Terraform workspace's slug, or else to empty.",
			},
		},
		Blocks: map[string]schema.Block{
			clusters.Kubernetes: connectionBlock("The cluster named `\"kubernetes\"`. "+
				"It also serves each system that has no connection of its own. Only this block reads the `KUBE_*` variables, "+
				"and it warns of one that changes a server or a credential that the block has chosen.", true),
			clusters.Spaces: schema.SingleNestedBlock{
				MarkdownDescription: "The Upbound Space that holds the control planes.",
				Blocks: map[string]schema.Block{"kubernetes": connectionBlock("The cluster that runs Spaces.", false),
					"upbound": upboundBlock()},
				Validators: []validator.Object{tfschema.AtMostOneOf("kubernetes", "upbound")},
			},
			clusters.Fleet: schema.SingleNestedBlock{
				MarkdownDescription: "Rancher Fleet.",
				Blocks:              map[string]schema.Block{"kubernetes": connectionBlock("The cluster that runs the Fleet manager.", false)},
			},
			clusters.ArgoCD: schema.SingleNestedBlock{
				MarkdownDescription: "The Argo CD that deploys to your clusters. These pages call it, and the cluster that it runs in, the hub.",
				Attributes: map[string]schema.Attribute{
					"namespace": schema.StringAttribute{
						Optional: true, MarkdownDescription: "Where Argo CD runs. Defaults to `argocd`.",
						Validators: []validator.String{tfschema.Satisfies(tfschema.IsDNSLabel)},
					},
					"retry_failed_syncs": schema.BoolAttribute{
						Optional: true,
						MarkdownDescription: "Whether a wait starts an automated sync once more if it had failed before the apply. " +
							"Argo CD never does, so without this a second apply cannot fix such a failure. " +
							"It also lets a wait terminate an automated sync that is retrying an invalid object. Defaults to `true`.",
					},
				},
				Blocks:     map[string]schema.Block{"kubernetes": connectionBlock("The cluster that runs Argo CD.", false), "api": argoCDAPIBlock()},
				Validators: []validator.Object{tfschema.AtMostOneOf("kubernetes", "api")},
			},
			"gitops": gitOpsBlock(),
			"notify": notifyBlock(),
			"cluster": schema.ListNestedBlock{
				MarkdownDescription: "Any other cluster. Control planes need no block: name them by their `id`.",
				NestedObject: schema.NestedBlockObject{
					Attributes: clusterAttributes,
					Blocks: map[string]schema.Block{"exec": execBlock(), "from_secret": tfschema.SingleBlock(
						"A kubeconfig that Crossplane or the like writes, in place of a connection. "+
							"It is read on first use, and must embed its credentials.", tfschema.Attributes{
							"cluster": tfschema.OptionalString("Where the Secret is: "+tfschema.ClusterNames+" Defaults to `\"kubernetes\"`.",
								clusters.ValidateName),
							"namespace": tfschema.RequiredString("Its namespace.", tfschema.IsDNSLabel),
							"name":      tfschema.RequiredString("Its name.", tfschema.IsObjectName),
							"key":       tfschema.OptionalString("Its key. Defaults to `kubeconfig`.", tfschema.IsDataKey),
						})},
					Validators: append(connectionValidators(), tfschema.AtMostOneOf("from_secret", "host"),
						tfschema.AtMostOneOf("from_secret", "config_path", "config_paths", "kubeconfig", "in_cluster")),
				},
			},
		},
	}
}
