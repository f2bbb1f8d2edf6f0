package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Query is how `terraform query` finds the objects of one resource type.
type Query struct {
	Schema listschema.Schema
	// Find returns the values of the definition's Identity for each match.
	Find func(ctx context.Context, s *Session, config tfsdk.Config, diags *diag.Diagnostics) [][]string
}

// ListResources serves a query under each of the type's names.
func (d *Definition[M]) ListResources(query Query) []func() list.ListResource {
	return kube.MapSlice(d.typeNames(), func(name string) func() list.ListResource {
		return func() list.ListResource {
			return listResource[M]{&managedResource[M]{Definition: d, typeName: name}, query}
		}
	})
}

type listResource[M any] struct {
	*managedResource[M]
	query Query
}

func (l listResource[M]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = l.query.Schema
}

func (l listResource[M]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var diags diag.Diagnostics
	identities := l.query.Find(ctx, l.Session, req.Config, &diags)
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(yield func(list.ListResult) bool) {
		for _, identity := range identities {
			result := req.NewListResult(ctx)
			state := tfsdk.State(*result.Resource)
			l.seed(ctx, identity, &state, &result.Diagnostics)
			result.DisplayName = l.idOf(state.Raw)
			l.setIdentity(ctx, state.Raw, result.Identity, &result.Diagnostics)
			if req.IncludeResource {
				_, presence, err := l.read(ctx, &state, memory{}, &result.Diagnostics)
				if err != nil {
					result.Diagnostics.Append(l.failureTo("read", state.Raw).Diagnostic(err))
				} else if !presence.Exists() {
					continue // It has just been deleted.
				}
				result.Resource.Raw = state.Raw
			}
			if !yield(result) {
				return
			}
		}
	}
}
