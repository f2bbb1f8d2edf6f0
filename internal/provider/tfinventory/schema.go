package tfinventory

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/inventory"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (*dataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	classes := []inventory.ManagedBy{inventory.Terraform, inventory.GitOps, inventory.Both, inventory.Other}
	totalsBy := func(description string) schema.Attribute {
		return schema.MapNestedAttribute{
			Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: totalsAttributes()},
		}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Lists a platform's objects with who manages each, across all workspaces. It shows how far a migration has come, " +
			"what has two owners, and what a failed or killed run has left. See [Inventory](../guides/inventory.md).",
		Attributes: map[string]schema.Attribute{
			"kinds": choices("Only these kinds, each of which must be there to list. Without it, a system that the platform lacks "+
				"is a warning.", inventory.Kinds),
			"managed_by": choices("Only the objects whose `managed_by` is one of these.", classes),
			"owners": tfschema.StringList("Only the objects that Terraform manages and whose `owner` is one of these. " +
				"An empty string stands for no owner, and for an unknown one."),
			"selector": tfschema.OptionalString("A label selector, such as `environment=prod`. Defaults to all.", tfschema.IsSelector),
			"group":    tfschema.OptionalString("Of groups and control planes, only this group's. Defaults to all.", tfschema.IsDNSLabel),
			"unfinished": schema.BoolAttribute{
				Optional: true, MarkdownDescription: "Only the objects that are unfinished, or with `false` those that are not. Defaults to all.",
			},
			"include_generated": tfschema.OptionalBool("Also list the Applications of ApplicationSets, and the registrations that " +
				"the Spaces plugin makes. Each has the `managed_by` and `owner` of its set or control plane."),

			"objects":        objectsAttribute(),
			"totals":         schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "Counts `objects`.", Attributes: totalsAttributes()},
			"totals_by_kind": totalsBy("Counts `objects`, for each kind that has any."),
			"totals_by_owner": totalsBy("Counts the `objects` that Terraform manages, for each owner. " +
				"Those with no owner or an unknown one are under the key `\"\"`."),
			"gaps": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "For each kind that is missing from the result, in whole or in part, the reason. Empty if there is none.",
			},
		},
	}
}

func choices[T ~string](description string, values []T) schema.Attribute {
	var names []string
	for _, value := range values {
		names = append(names, string(value))
	}
	return tfschema.StringList(description+" Any of `"+strings.Join(names, "`, `")+"`.", func(value string) error {
		if !slices.Contains(names, value) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(names, ", "))
		}
		return nil
	})
}

func objectsAttribute() schema.Attribute {
	objects := engine.ComputedObjects("The matches, sorted by kind and id.", map[string]string{
		"kind":      "One of those that `kinds` takes.",
		"id":        "Its name, after its namespace or group where its resource type needs that.",
		"name":      "Its name. For a registration, the name of the cluster in Argo CD.",
		"namespace": "Its namespace, or its group. Null for a group.",
		"managed_by": "`terraform` if this provider has it in some workspace, `gitops` if Argo CD or Fleet applies it from Git, " +
			"`both`, or `other`.",
		"owner":            "The `owner` of the provider that last wrote it, which may be empty. Null if the object records none.",
		"unfinished_write": "`create` or `update` if it is unfinished. Null otherwise.",
		"tracked_by":       "The Argo CD Application or Fleet release that applies it, or null.",
		"generated_by":     "The object whose controller has made it, or null.",
		"import_type": "The resource type that can import it. Null for an Application that an ApplicationSet generates, and for a registration that " +
			"the Spaces plugin makes.",
		"import_id": "The id for that import. A bootstrap Application has that of its registration, " +
			"or null if registrations are not listed.",
	})
	objects.NestedObject.Attributes["unfinished"] = schema.BoolAttribute{
		Computed: true, MarkdownDescription: "Whether its last create or update has failed, was killed, or is still running.",
	}
	return objects
}

func totalsAttributes() map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for name, description := range map[string]string{
		"total": "The sum of `terraform`, `gitops`, `both` and `other`.", "terraform": "In Terraform alone.", "gitops": "In Git alone.",
		"both": "In Terraform and in Git.", "other": "In neither.",
		"unfinished": "Those whose last create or update has not finished, whoever " +
			"manages them.",
	} {
		attributes[name] = schema.Int64Attribute{Computed: true, MarkdownDescription: description}
	}
	return attributes
}
