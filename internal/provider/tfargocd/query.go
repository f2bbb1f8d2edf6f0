package tfargocd

import (
	"context"
	"slices"

	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// hubQuery is what differs between the queries for the hub's objects.
type hubQuery struct {
	// plural is how messages call the objects.
	plural string
	// note is added to the description.
	note    string
	filters map[string]queryFilter
	// list returns every candidate. It may read the given filters too.
	list func(ctx context.Context, hub argocd.Hub, given map[string]string) ([]candidate, error)
}

// queryFilter is an optional argument of a list block.
type queryFilter struct {
	attribute listschema.Attribute
	// accepts is nil for a filter that the query's list applies.
	accepts func(obj *kube.Object, wanted string) bool
}

// candidate is an object with the arguments that identify it.
type candidate struct {
	object   *kube.Object
	identity map[string]string
}

var selectorFilter = queryFilter{
	tfschema.OptionalString("A label selector, such as `environment=prod`. Defaults to all.", tfschema.IsSelector),
	func(obj *kube.Object, wanted string) bool {
		selector, err := labels.Parse(wanted)
		return err == nil && selector.Matches(labels.Set(obj.GetLabels()))
	},
}

func (q hubQuery) query() engine.Query {
	q.filters = tfschema.Merged(q.filters, map[string]queryFilter{"selector": selectorFilter})
	attributes := map[string]listschema.Attribute{
		"include_generated": listschema.BoolAttribute{Optional: true, MarkdownDescription: "Also list objects that have an owner " +
			"reference, such as the Applications of an ApplicationSet or a Secret of External Secrets. " +
			"Their controller would undo Terraform's changes. Off by default."},
		"include_tracked": listschema.BoolAttribute{Optional: true, MarkdownDescription: "Also list objects that Argo CD or Fleet " +
			"applies from Git. Each would have two owners until you remove it from Git or set `managed_by = \"gitops\"`. Off by default."},
	}
	for name, filter := range q.filters {
		attributes[name] = filter.attribute
	}
	return engine.Query{Find: q.find, Schema: listschema.Schema{
		Attributes: attributes,
		MarkdownDescription: "Finds the hub's " + q.plural + " for `terraform query`, which can write their import blocks and " +
			"configuration. " + q.note + " Needs Terraform 1.14.",
	}}
}

func (q hubQuery) find(ctx context.Context, op *engine.Operation, config tfsdk.Config) []engine.Match {
	var generated, tracked types.Bool
	given := map[string]string{}
	if !config.Raw.IsNull() {
		op.Diags.Append(config.GetAttribute(ctx, path.Root("include_generated"), &generated)...)
		op.Diags.Append(config.GetAttribute(ctx, path.Root("include_tracked"), &tracked)...)
		for name := range q.filters {
			var value types.String
			if op.Diags.Append(config.GetAttribute(ctx, path.Root(name), &value)...); value.ValueString() != "" {
				given[name] = value.ValueString()
			}
		}
	}
	candidates, err := q.list(ctx, hubOf(op), given)
	if err != nil {
		op.Diags.Append(engine.Failure{Summary: "Cannot list " + q.plural}.Diagnostic(err))
		return nil
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		obj := c.object
		return !q.accepts(obj, given) || obj.GetDeletionTimestamp() != nil || bootstrap.IsApplication(obj) ||
			(!generated.ValueBool() && len(obj.GetOwnerReferences()) > 0) || (!tracked.ValueBool() && mayBeInGit(ctx, op, obj))
	})
	return kube.MapSlice(candidates, func(c candidate) engine.Match { return engine.Match{Object: c.object, Identity: c.identity} })
}

func (q hubQuery) accepts(obj *kube.Object, given map[string]string) bool {
	for name, wanted := range given {
		if accepts := q.filters[name].accepts; accepts != nil && !accepts(obj, wanted) {
			return false
		}
	}
	return true
}

func mayBeInGit(ctx context.Context, op *engine.Operation, obj *kube.Object) bool {
	if kube.RefOf(obj).Type == kube.Secret && !hubOf(op).Transport().Can(argocd.StoredSecrets) {
		// The annotation names the Secret, and the API does not, so the two cannot be compared.
		return kube.Annotation(obj, kinds.TrackingIDAnnotation) != ""
	}
	tool := op.Lifecycle.TrackedBy(ctx, obj)
	if tool == lifecycle.UnconfirmedTracker {
		op.Diags.AddWarning(kube.RefOf(obj).String()+" is left out", "Argo CD has applied it, and whether Git still has it could not be "+
			"checked. Let the provider list Applications, or set include_tracked = true.")
	}
	return tool != ""
}
