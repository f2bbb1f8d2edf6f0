package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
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
	// Recreates says that this create is the second half of a replacement.
	Recreates bool
	// Changed says that the configuration asks for an update, whatever Plan finds.
	Changed bool

	// Stale asks for an update although no argument has changed. Terraform plans again during the apply,
	// and refuses a known value that has become unknown by then. So while Changed is set, Stale must not
	// decide whether an output is known.
	Stale bool
	// ReplacedBy names an argument whose change needs a new object, where the schema cannot tell.
	ReplacedBy string
	// AlsoReads names the clusters beyond Definition.Needs that Plan reads. If one has an unknown connection, the plan is
	// deferred where the client allows that.
	AlsoReads []string
	// Replacing says that the schema will replace the object.
	Replacing bool
	// Undeclared says that the declared fields are not known although the arguments are, as they depend on what a
	// cluster cannot tell yet.
	Undeclared bool
	// Outputs holds the string outputs that are known before apply, or are to be unknown until then. An entry
	// overrides Definition.Volatile.
	Outputs map[string]types.String
	// Values is Outputs for those of other types.
	Values map[string]attr.Value
	// UnknownOutputs names the outputs of other types that are to be unknown.
	UnknownOutputs []string

	rawConfig tftypes.Value
	local     []string
	// vanishes means that the object is being deleted, or is given up as being on another server.
	vanishes bool
	// specVersion, if set, is the planned ref.spec_version.
	specVersion *types.Int64
}

// Known reports whether each of the named arguments is known. The models read an unknown one as unset.
func (p *Planning[M]) Known(names ...string) bool { return tfschema.Known(p.rawConfig, names...) }

// AllKnown reports whether every argument is known, apart from the local ones and those named.
func (p *Planning[M]) AllKnown(except ...string) bool {
	return tfschema.KnownExcept(p.rawConfig, slices.Concat(p.local, except)...)
}

func (r *managedResource[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	remembered := loadMemory(ctx, req.Private, &resp.Diagnostics)
	if r.Session == nil || resp.Diagnostics.HasError() || !req.Plan.Raw.Equal(req.State.Raw) {
		r.planOnce(ctx, req, true, remembered, resp)
		return
	}
	proposed := *resp
	r.Session.Clusters.Copies().Confirm(ctx, func(ctx context.Context) bool {
		*resp = proposed
		r.planOnce(ctx, req, false, remembered, resp)
		return len(resp.Diagnostics) == 0 && len(resp.RequiresReplace) == 0 && resp.Plan.Raw.Equal(req.State.Raw)
	})
}

func (r *managedResource[M]) planOnce(
	ctx context.Context, req resource.ModifyPlanRequest, changed bool, remembered memory, resp *resource.ModifyPlanResponse,
) {
	diags := &resp.Diagnostics
	defer remembered.save(ctx, resp.Private, diags)
	p := &Planning[M]{
		Changed:   changed,
		Outputs:   map[string]types.String{},
		Values:    map[string]attr.Value{},
		Recreates: req.State.Raw.IsNull() && remembered.InState,
		rawConfig: req.Config.Raw,
		local:     r.localArguments(),
	}
	p.Prior = r.decodeModel(ctx, req.State, diags)
	p.Planned = r.decodeModel(ctx, tfsdk.State(req.Plan), diags)
	p.Config = r.decodeModel(ctx, tfsdk.State(req.Config), diags)
	if diags.HasError() || r.Session == nil {
		return
	}
	if r.defersPlan(req, p) {
		resp.Deferred = deferredResource()
		return
	}
	defer r.Session.claims.Busy()()
	if p.Prior != nil {
		if err := r.reachable(p.Prior); err != nil && !errors.Is(err, clusters.ErrUnknown) {
			diags.Append(r.failureTo("reach", req.State.Raw).Diagnostic(stillInState(baseOf(p.Prior), err)))
			return
		}
		p.vanishes = r.planElsewhere(ctx, req, p.Prior, remembered, diags) || remembered.Deleting
		r.checkUnrefreshedMove(ctx, req.State, remembered, diags)
	}
	if diags.HasError() {
		return
	}
	if r.protect(req, &remembered, diags); diags.HasError() {
		return
	}
	op := r.Session.Begin(ctx, diags, types.StringNull())
	op.Lifecycle.Baseline.Load(remembered.Respellings)
	if p.Planned != nil {
		r.planWrite(ctx, op, req, p, &remembered)
		r.checkReplaceable(req, p, &remembered, diags)
		if req.ClientCapabilities.DeferralAllowed && r.Session.awaitsConnection(p.AlsoReads...) {
			resp.Deferred = deferredResource()
		}
	}
	if p.Prior != nil && (p.Planned == nil || p.Replaces()) && !p.vanishes && !diags.HasError() {
		r.planDestroy(ctx, op, req.State.Raw, p.Prior, remembered)
		remembered.MovingAway = op.MovingAway
	}
	if p.Planned != nil && !diags.HasError() {
		remembered.Rewrite = r.planOutputs(ctx, req.State.Raw, p, resp)
	}
}

// Replaces reports whether the plan is known to replace the object.
func (p *Planning[M]) Replaces() bool { return p.Replacing || p.ReplacedBy != "" }

// planWrite plans a create or an update.
func (r *managedResource[M]) planWrite(ctx context.Context, op *Operation, req resource.ModifyPlanRequest, p *Planning[M], remembered *memory) {
	if p.Prior == nil {
		if r.CreatesCluster != nil && p.Known(r.Identity...) {
			if name := r.CreatesCluster(op, p.Planned); name != "" {
				r.Session.newClusters.Store(name, remembered.InState)
			}
		}
	} else {
		remembered.InState = true
		p.Replacing = r.schemaReplaces(req.State.Raw, req.Plan.Raw)
		// The object is about to vanish, by itself or with its cluster, so an update would not keep it.
		if p.vanishes || r.Session.replacesCluster(r.Needs(p.Prior)[0]) {
			p.ReplacedBy = "id"
			p.Outputs["id"] = types.StringUnknown()
			return
		}
	}
	err := r.reachable(p.Planned)
	p.Connected = err == nil
	if errors.Is(err, clusters.ErrUnknown) {
		err = nil
	}
	if err == nil && r.Plan != nil {
		err = r.Plan(ctx, op, p)
	}
	if err != nil {
		op.Diags.Append(r.failureTo("plan", req.Plan.Raw).Diagnostic(err))
	}
}

func (d *Definition[M]) schemaReplaces(state, plan tftypes.Value) bool {
	before, after := tfschema.AttributesOf(state), tfschema.AttributesOf(plan)
	for name, attribute := range d.Attributes {
		if tfschema.IsForcingReplacement(attribute) && !before[name].Equal(after[name]) {
			return true
		}
	}
	return false
}

func (r *managedResource[M]) planDestroy(ctx context.Context, op *Operation, state tftypes.Value, prior *M, remembered memory) {
	if r.PlanDestroy == nil || r.reachable(prior) != nil {
		return
	}
	r.locate(ctx, prior, remembered).tell(op)
	if err := r.PlanDestroy(ctx, op, prior); err != nil {
		op.Diags.Append(r.failureTo("destroy", state).Diagnostic(err))
	}
}

// planOutputs puts what p has found into the plan. It reports whether Update must write although the
// plan shows only local arguments.
func (r *managedResource[M]) planOutputs(ctx context.Context, state tftypes.Value, p *Planning[M], resp *resource.ModifyPlanResponse) (rewrite bool) {
	plan := &resp.Plan
	if p.ReplacedBy != "" {
		resp.RequiresReplace.Append(path.Root(p.ReplacedBy))
	}
	if p.specVersion != nil {
		resp.Diagnostics.Append(plan.SetAttribute(ctx, path.Root("ref").AtName("spec_version"), *p.specVersion)...)
	}
	for name, value := range p.Outputs {
		plan.Raw = tfschema.WithString(plan.Raw, name, value)
	}
	plan.Raw = tfschema.WithAttributes(plan.Raw, func(name string, _ tftypes.Value) tftypes.Value {
		raw, _ := p.Values[name].ToTerraformValue(ctx) // The framework's own types always convert.
		return raw
	}, slices.Collect(maps.Keys(p.Values))...)
	plan.Raw = tfschema.WithAttributes(plan.Raw, tfschema.UnknownValue, p.UnknownOutputs...)
	if p.Prior == nil {
		return false
	}
	if r.MutableIdentity && p.ReplacedBy == "" && tfschema.Known(plan.Raw, r.Identity...) {
		plan.Raw = r.withID(plan.Raw)
		r.setIdentity(ctx, plan.Raw, resp.Identity, &resp.Diagnostics)
	}
	prior := tfschema.AttributesOf(state)
	kept := tfschema.WithAttributes(plan.Raw, func(name string, _ tftypes.Value) tftypes.Value { return prior[name] }, r.Volatile...)
	onlyLocal := r.changesOnlyLocal(state, kept)
	// If nothing else differs, only an unknown output can make Terraform plan the update that Stale asks for.
	if onlyLocal && (!p.Stale || !kept.Equal(state)) {
		plan.Raw = kept
		return p.Stale
	}
	mayChange := slices.DeleteFunc(slices.Clone(r.Volatile), func(name string) bool {
		_, planned := p.Outputs[name]
		return planned
	})
	plan.Raw = tfschema.WithAttributes(plan.Raw, tfschema.UnknownValue, mayChange...)
	return false
}
