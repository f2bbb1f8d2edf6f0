package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// Planning is a plan in the making.
type Planning[M any] struct {
	Change[M]
	// Connected is false while a connection that the resource needs is unknown.
	Connected bool

	// Stale asks for an update although no argument has changed.
	Stale bool
	// ReplacedBy names an argument whose change needs a new object, where the schema cannot tell.
	ReplacedBy string
	// Replacing says that the schema will replace the object.
	Replacing bool
	// Outputs holds the string outputs that are known before apply, or are to be unknown until then.
	Outputs map[string]types.String
	// UnknownOutputs names the outputs of other types that are to be unknown.
	UnknownOutputs []string

	rawConfig tftypes.Value
	local     []string
}

// Known reports whether each of the named arguments is known. The models read an unknown one as unset.
func (p *Planning[M]) Known(names ...string) bool { return tfschema.Known(p.rawConfig, names...) }

// AllKnown reports whether every argument is known, apart from the local ones and those named.
func (p *Planning[M]) AllKnown(except ...string) bool {
	return tfschema.KnownExcept(p.rawConfig, slices.Concat(p.local, except)...)
}

func (r *managedResource[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	r.protect(ctx, req, resp)
	p := &Planning[M]{
		Change: Change[M]{r.decodeModel(ctx, req.State, diags), r.decodeModel(ctx, tfsdk.State(req.Plan), diags),
			r.decodeModel(ctx, tfsdk.State(req.Config), diags)},
		rawConfig: req.Config.Raw, local: r.localArguments(), Outputs: map[string]types.String{},
	}
	if diags.HasError() || r.Session == nil {
		return
	}
	if p.Prior != nil {
		if err := r.reachable(p.Prior); err != nil && !errors.Is(err, clusters.ErrUnknown) {
			f := r.failureTo("reach", req.State.Raw)
			f.Aftermath = stillInStateNote(baseOf(p.Prior))
			diags.Append(f.Diagnostic(err))
			return
		}
	}
	if p.Planned == nil {
		return
	}

	p.Replacing = p.Prior != nil && !r.MutableIdentity && r.idOf(req.State.Raw) != r.idOf(req.Plan.Raw)
	err := r.reachable(p.Planned)
	p.Connected = err == nil
	if errors.Is(err, clusters.ErrUnknown) {
		err = nil
	}
	if err == nil && r.Plan != nil {
		err = r.Plan(ctx, r.Session.Begin(ctx, diags, types.StringNull()), p)
	}
	if err != nil {
		diags.Append(r.failureTo("plan", req.Plan.Raw).Diagnostic(err))
		return
	}
	if p.ReplacedBy != "" {
		resp.RequiresReplace.Append(path.Root(p.ReplacedBy))
	}
	for name, value := range p.Outputs {
		resp.Plan.Raw = tfschema.WithString(resp.Plan.Raw, name, value)
	}
	resp.Plan.Raw = tfschema.WithAttributes(resp.Plan.Raw, tfschema.UnknownValue, p.UnknownOutputs...)
	if p.Prior != nil && r.MutableIdentity && p.ReplacedBy == "" && tfschema.Known(resp.Plan.Raw, r.Identity...) {
		resp.Plan.Raw = r.withID(resp.Plan.Raw)
		r.setIdentity(ctx, resp.Plan.Raw, resp.Identity, diags)
	}
	if p.Prior != nil {
		r.planVolatile(req.State.Raw, &resp.Plan, p.Stale)
	}
}

// planVolatile leaves the volatile outputs unknown exactly when Update has work to do.
func (r *managedResource[M]) planVolatile(state tftypes.Value, plan *tfsdk.Plan, stale bool) {
	prior := tfschema.AttributesOf(state)
	kept := tfschema.WithAttributes(plan.Raw, func(name string, _ tftypes.Value) tftypes.Value { return prior[name] }, r.Volatile...)
	if !stale && kept.Equal(r.withLocalArguments(state, plan.Raw)) {
		plan.Raw = kept
		return
	}
	plan.Raw = tfschema.WithAttributes(plan.Raw, tfschema.UnknownValue, r.Volatile...)
}
