package tfcrossplane

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const description = "Moves a cloud resource that Terraform already runs, such as a bucket or a database, to Crossplane without making it again. " +
	"It writes a managed resource, which is Crossplane's object for one cloud resource. Start with the [adoption guide](../guides/adoption.md).\n\n" +
	"1. **Rehearse.** Set `from` to the Terraform resource. The provider derives the spec, and proves that Crossplane sees the same " +
	"resource with the same values. Nothing is written to the cloud.\n" +
	"2. **Take over.** In one commit, replace the original resource with the `removed` block that step 1 prints, delete `from`, " +
	"and set `control = \"update\"`. The proof runs again before Crossplane may write.\n" +
	"3. **Hand over to Git**, if you like, with `managed_by = \"gitops\"`.\n\n" +
	"The kind must come from a Crossplane provider that was made with Upjet, as those for AWS, GCP and Azure are. " +
	"To make a new cloud resource, use `idp_object`.\n\n" +
	"Once `from` is gone, state holds the only copy of the spec. A replacement is then refused until `external_name` and `for_provider` " +
	"hold it all. It is also refused under `control = \"full\"`, where it would delete the cloud resource."

var proofType = map[string]attr.Type{
	"same_id": types.StringType, "same_values": types.StringType, "same_secrets": types.StringType, "no_diff": types.StringType,
}

func arguments() tfschema.Attributes {
	return tfschema.Attributes{
		"cluster": tfschema.ForcesReplacement(tfschema.DefaultedString("Where Crossplane runs: "+tfschema.ClusterNames,
			clusters.Kubernetes, clusters.ValidateName)),
		"kind": tfschema.ForcesReplacement(tfschema.RequiredString(
			"The managed resource's kind and API group, such as `Bucket.s3.aws.m.upbound.io`. If it does not fit `from`, the plan suggests others.",
			isKind)),
		"namespace": tfschema.ForcesReplacement(nonEmpty(tfschema.OptionalString("The managed resource's namespace. Required for a namespaced kind, "+
			"whose group has `.m.` in it, and refused for any other.", tfschema.IsDNSLabel))),
		"name": tfschema.ForcesReplacement(tfschema.RequiredString(
			"The managed resource's name in the cluster. It need not be the cloud resource's name.", tfschema.IsObjectName)),
		"version": computed(tfschema.OptionalString("The kind's API version, such as `v1beta1`. Defaults to the version that the cluster " +
			"stores when the resource is created or imported, and then stays.")),
		"from": schema.DynamicAttribute{
			Optional: true, WriteOnly: true,
			MarkdownDescription: "The whole Terraform resource to adopt, as in `from = aws_s3_bucket.logs`. Needs Terraform or OpenTofu 1.11. " +
				"While it is set, the spec follows it and `control` must be `observe`. The arguments that the kind keeps in Secrets are never stored. " +
				"All others are copied to `manifest`, so set `sensitive` if one of those holds a secret. Unset by default.",
		},
		"from_address": tfschema.OptionalString("The address of the resource in `from`, such as `\"aws_s3_bucket.logs\"`, which Terraform does not "+
			"tell a provider. It is used only to print a `removed` block that is ready to paste.", crossplane.CheckAddress),
		"control": tfschema.DefaultedEnum("What Crossplane may do to the cloud resource. `observe` only reads it. `update` also changes it to match "+
			"the spec, and a destroy leaves it in place. `full` also makes it again if it is missing, and a destroy deletes it.",
			string(crossplane.Observe), kube.MapSlice(crossplane.Controls, func(c crossplane.Control) string { return string(c) })...),
		"external_name": computed(tfschema.OptionalString("The name by which Crossplane finds the cloud resource. Defaults to the argument that " +
			"names the resource in `from`, or else to its id. A create without `from` needs it. Changing it forces replacement of the " +
			"managed resource, which changes nothing in the cloud.")),
		"provider_config": tfschema.OptionalString("The name of the Crossplane ProviderConfig whose credentials reach the cloud resource. "+
			"Crossplane's default is `default`.", tfschema.IsObjectName),
		"provider_config_kind": tfschema.OptionalEnum("For a namespaced kind, the kind of `provider_config`. Defaults to `ClusterProviderConfig`.",
			crossplane.ClusterProviderConfig, crossplane.ProviderConfig),
		"for_provider": tfschema.OptionalYAML[kube.Fields]("Fields of `spec.forProvider` as YAML, under Crossplane's names, such as " +
			"`yamlencode({ forceDestroy = true })`. They are merged over what was derived from `from`: maps merge, a list is replaced whole, " +
			"and null drops a field. After the take-over, this is how you change the cloud resource."),
		"secret_refs": tfschema.StringMap("For each sensitive argument, the existing Secret that holds its value, such as "+
			"`{ password = \"db/password\" }`. A key is a Terraform path, such as `password` or `auth.0.token`. A value is `name/key`, or "+
			"`namespace/name/key` for a kind that has no namespace. Leave out the key for an argument that is a map, and separate the "+
			"items of a list with commas.", mapvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1), tfschema.Satisfies(isSecretRef))),
		"ignore": pathSet("The counterpart of `ignore_changes`: arguments that something else changes, such as an autoscaled size. " +
			"They go to `spec.initProvider`, so they are neither compared nor enforced."),
		"unmanaged": pathSet("Arguments that have a value in `from` and no place in the spec, such as a security group's inline `ingress`. " +
			"Listing one accepts that nothing manages it after the take-over. The plan names those that need it."),
		"deletion_protection": schema.BoolAttribute{
			Optional: true, Computed: true, PlanModifiers: []planmodifier.Bool{protectsFullControl{}},
			MarkdownDescription: "Refuse any plan that would destroy or replace the managed resource. Turn it off in an apply of its own. " +
				"Defaults to `true` under `control = \"full\"`, and to `false` otherwise.",
		},
		"wait_for": tfschema.DefaultedEnum("What a create or update waits for after the proof, which always runs. `ready` is Ready and Synced, "+
			"with the cloud showing the values that have changed.", engine.WaitReady, engine.WaitReady, engine.WaitNone),
	}
}

func outputs() tfschema.Attributes {
	return tfschema.Attributes{
		"attributes": schema.DynamicAttribute{Computed: true, MarkdownDescription: "What Crossplane observes, under Terraform's names: " +
			"`aws_s3_bucket.logs.arn` becomes `idp_managed_resource.logs.attributes.arn`. It has no sensitive arguments. The plan of a take-over " +
			"or an update keeps it known, apart from the arguments that change, so their side effects show at the next refresh. " +
			"Null with `sensitive = true`."},
		"sensitive_attributes": schema.DynamicAttribute{Computed: true, Sensitive: true,
			MarkdownDescription: "With `sensitive = true`, the attributes. Null otherwise."},
		"proof": schema.ObjectAttribute{Computed: true, AttributeTypes: proofType, MarkdownDescription: "What the last proof found. " +
			"Each check is `held`, `not needed` or `unconfirmed`, as one that fails ends the apply. `same_id`: Crossplane found the resource " +
			"that has Terraform's id. `same_values`: the spec and the cloud agree. `same_secrets`: the Secrets hold Terraform's values. " +
			"`no_diff`: Crossplane's provider itself saw nothing to change. Null after an import."},
		"mapping": tfschema.Sensitive(tfschema.ComputedString("The provider's own record of the spec, which outlives `from`. It is hidden " +
			"only so that a plan does not print the spec twice. Its format may change: read `manifest` instead.")),
	}
}

func nonEmpty(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.Validators = append(attribute.Validators, stringvalidator.LengthAtLeast(1))
	return attribute
}

// computed is for an argument whose default the plan finds.
func computed(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.Computed = true
	return nonEmpty(attribute)
}

func pathSet(description string) schema.SetAttribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: tfschema.UnsetByDefault(description + " Each is a Terraform path, such as `settings.0.tier` or `tags.Owner`."),
		Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1))},
	}
}

// protectsFullControl is the default of deletion_protection.
type protectsFullControl struct{ tfschema.Undescribed }

func (protectsFullControl) PlanModifyBool(ctx context.Context, req planmodifier.BoolRequest, resp *planmodifier.BoolResponse) {
	if !req.ConfigValue.IsNull() {
		return
	}
	var control types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("control"), &control)...)
	resp.PlanValue = types.BoolValue(control.ValueString() == string(crossplane.Full))
	if control.IsUnknown() {
		resp.PlanValue = types.BoolUnknown()
	}
}
