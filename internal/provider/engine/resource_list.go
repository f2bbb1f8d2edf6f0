package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// Query is how `terraform query` finds the objects of one resource type.
type Query struct {
	Schema listschema.Schema
	// Find reports a failure in op.Diags. What it lists is not read a second time.
	Find func(ctx context.Context, op *Operation, config tfsdk.Config) []Match
}

// Match is an object that a query has found.
type Match struct {
	Object *kube.Object
	// Identity holds the arguments that the definition's Identity names.
	Identity map[string]string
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

func (l listResource[M]) ListResourceConfigSchema(
	_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse,
) {
	resp.Schema = l.query.Schema
}

// List sends its warnings with the first result, because Terraform stops reading at its limit.
func (l listResource[M]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	ctx = kube.WithOneSnapshot(ctx)
	var diags diag.Diagnostics
	op := l.Session.Begin(ctx, &diags, types.StringNull())
	matches := l.query.Find(ctx, op, req.Config)
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	warned := memory{Owners: l.warnOfOwners(op, matches)}
	var results []list.ListResult
	listed := map[string]kube.Ref{}
	for i, match := range matches {
		if req.Limit > 0 && int64(len(results)) == req.Limit {
			diags.AddWarning("The list of "+l.typeName+" is incomplete", fmt.Sprintf(
				"It stops at the limit of %d, and %d more match. Set limit = %d in the list block.", req.Limit, len(matches)-i, len(matches)))
			break
		}
		ref := kube.RefOf(match.Object)
		if !lifecycle.Settled(match.Object) {
			diags.AddWarning(ref.String()+" is left out", "A create or an update of it by this provider has not finished, so a workspace "+
				"already manages it. Apply that workspace again. If the workspace is gone, adopt the object with an import block.")
			continue
		}
		result, err := l.resultFor(ctx, req, match, warned)
		if first, taken := listed[result.DisplayName]; taken && err == nil {
			err = fmt.Errorf("it has the same id as %s: delete or rename one of them", first)
		}
		if err != nil {
			diags.AddWarning(ref.String()+" is left out", "It cannot be imported as "+l.typeName+". "+tfschema.Sentence(err))
			continue
		}
		listed[result.DisplayName] = ref
		results = append(results, result)
	}
	if len(results) == 0 && len(diags) > 0 {
		results = []list.ListResult{{Diagnostics: diags}}
	} else if len(results) > 0 {
		results[0].Diagnostics.Append(diags...)
	}
	stream.Results = slices.Values(results)
}

// warnOfOwners warns once for each other owner, and returns their marks. An unfinished write gets a warning of its own.
func (l listResource[M]) warnOfOwners(op *Operation, matches []Match) (marks []string) {
	byOwner := map[string][]kube.Ref{}
	for _, match := range matches {
		if owner, other := op.Lifecycle.OtherOwner(match.Object); other && lifecycle.Settled(match.Object) {
			byOwner[owner.String()] = append(byOwner[owner.String()], kube.RefOf(match.Object))
			marks = append(marks, owner.Mark)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		op.Diags.AddWarning(fmt.Sprintf("The list of %s has objects of %s", l.typeName, owner), fmt.Sprintf(
			"That workspace last wrote %s. Import them only once it has let go of them, with a removed block that has destroy = false. "+
				"Otherwise narrow the query.", lifecycle.CountAndExamples(byOwner[owner], kube.Ref.String)))
	}
	return slices.Compact(slices.Sorted(slices.Values(marks)))
}

// resultFor rehearses the import, even if only the identity is asked for, so that each result can be imported.
func (l listResource[M]) resultFor(ctx context.Context, req list.ListRequest, match Match, remembered memory) (list.ListResult, error) {
	result := req.NewListResult(ctx)
	diags := &result.Diagnostics
	state := tfsdk.State(*result.Resource)
	l.seed(ctx, kube.MapSlice(l.Identity, func(name string) string { return match.Identity[name] }), &state, diags)
	_, presence, err := l.read(ctx, &state, remembered, diags)
	if err == nil && presence.Exists() && !diags.HasError() {
		l.checkAsConfiguration(ctx, state, diags)
	}
	switch {
	case diags.HasError():
		return result, errors.New(diags.Errors()[0].Detail())
	case err != nil:
		return result, err
	case !presence.Exists():
		return result, errors.New("an import by its id would not find it")
	}
	result.DisplayName = l.idOf(state.Raw)
	l.setIdentity(ctx, state.Raw, result.Identity, diags)
	result.Resource.Raw = state.Raw
	return result, nil
}

// checkAsConfiguration finds what would keep the whole generated file from validating.
func (l listResource[M]) checkAsConfiguration(ctx context.Context, state tfsdk.State, diags *diag.Diagnostics) {
	var object types.Object
	diags.Append(state.Get(ctx, &object)...)
	arguments := object.Attributes()
	for name, attribute := range l.Attributes {
		text, isText := attribute.(schema.StringAttribute)
		if value, present := arguments[name].(types.String); isText && present {
			diags.Append(validateText(ctx, text, name, value)...)
		}
	}
	var validated resource.ValidateConfigResponse
	l.ValidateConfig(ctx, resource.ValidateConfigRequest{Config: tfsdk.Config(state)}, &validated)
	diags.Append(validated.Diagnostics.Errors()...)
}
