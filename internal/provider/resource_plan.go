package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// protectedKey carries deletion protection from Terraform's first look at a replacement, which has
// the state, to its second, which has only the private data. Read clears it, or an object that
// was deleted by hand could not be created again.
const protectedKey = "protected"

// planning is a plan in the making.
type planning[M any] struct {
	change[M]
	// arguments is the configuration, for asking what is known.
	arguments tftypes.Value
	// connected is false while a connection that the resource needs is unknown.
	connected bool
	// stale asks for an update although no argument has changed.
	stale bool
	// replacedBy names an argument whose change needs a new object, where the schema cannot tell.
	replacedBy string
	// replacing says that the schema will replace the object.
	replacing bool
	// outputs holds the values that are known before apply, or are to be unknown until then.
	outputs map[string]types.String
	// unknownOutputs are those of other types that are to be unknown.
	unknownOutputs []string
}

func (r *managedResource[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	r.protect(ctx, req, resp)
	p := &planning[M]{
		change:    change[M]{r.decode(ctx, req.State, diags), r.decode(ctx, tfsdk.State(req.Plan), diags), r.decode(ctx, tfsdk.State(req.Config), diags)},
		arguments: req.Config.Raw, outputs: map[string]types.String{},
	}
	if diags.HasError() || r.session == nil {
		return
	}
	if p.prior != nil {
		if err := r.reachable(p.prior); err != nil && !errors.Is(err, clusters.ErrUnknown) {
			f := r.failure("reach", req.State.Raw)
			f.after = stillInStateNote(baseOf(p.prior))
			diags.Append(f.diagnostic(err))
			return
		}
	}
	if p.planned == nil {
		return
	}

	p.replacing = p.prior != nil && !r.mutableIdentity && r.idOf(req.State.Raw) != r.idOf(req.Plan.Raw)
	err := r.reachable(p.planned)
	if p.connected = err == nil; errors.Is(err, clusters.ErrUnknown) {
		err = nil
	}
	if err == nil && r.plan != nil {
		op := r.begin(ctx, diags, types.StringNull())
		op.planning = true
		err = r.plan(ctx, op, p)
	}
	if err != nil {
		diags.Append(r.failure("plan", req.Plan.Raw).diagnostic(err))
		return
	}
	if p.replacedBy != "" {
		resp.RequiresReplace.Append(path.Root(p.replacedBy))
	}
	for name, value := range p.outputs {
		resp.Plan.Raw = withString(resp.Plan.Raw, name, value)
	}
	resp.Plan.Raw = withAttributes(resp.Plan.Raw, unknownValue, p.unknownOutputs...)
	if p.prior != nil && r.mutableIdentity && p.replacedBy == "" && known(resp.Plan.Raw, r.identity...) {
		resp.Plan.Raw = r.withID(resp.Plan.Raw)
		r.setIdentity(ctx, resp.Plan.Raw, resp.Identity, diags)
	}
	if p.prior != nil {
		r.planVolatile(req.State.Raw, &resp.Plan, p.stale)
	}
}

// planVolatile leaves the volatile outputs unknown exactly when Update has work to do.
func (r *managedResource[M]) planVolatile(state tftypes.Value, plan *tfsdk.Plan, stale bool) {
	prior := attributesOf(state)
	kept := withAttributes(plan.Raw, func(name string, _ tftypes.Value) tftypes.Value { return prior[name] }, r.volatile...)
	if !stale && kept.Equal(r.withLocalArguments(state, plan.Raw)) {
		plan.Raw = kept
		return
	}
	plan.Raw = withAttributes(plan.Raw, unknownValue, r.volatile...)
}

func (r *managedResource[M]) protect(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	switch {
	case req.State.Raw.IsNull():
		replacing, problems := req.Private.GetKey(ctx, protectedKey)
		if resp.Diagnostics.Append(problems...); len(replacing) > 0 {
			resp.Diagnostics.Append(r.protectionError("replace", req.Plan.Raw))
		}
	case !isProtected(req.State.Raw):
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, protectedKey, nil)...)
	case req.Plan.Raw.IsNull():
		resp.Diagnostics.Append(r.protectionError("destroy", req.State.Raw))
	default:
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, protectedKey, []byte("true"))...)
	}
}

func isProtected(state tftypes.Value) bool {
	values := attributesOf(state)
	// Destroy only forgets what Git owns, so there is nothing to protect.
	return values["deletion_protection"].Equal(tftypes.NewValue(tftypes.Bool, true)) && !values["managed_by"].Equal(tftypes.NewValue(tftypes.String, byGitOps))
}

func (r *managedResource[M]) protectionError(verb string, of tftypes.Value) diag.Diagnostic {
	subject := r.noun + " " + r.idOf(of)
	if verb == "replace" {
		subject = "a " + r.noun // The plan holds the successor's name.
	}
	return diag.NewErrorDiagnostic(
		fmt.Sprintf("Refusing to %s %s: deletion protection is on", verb, subject),
		fmt.Sprintf("This run would delete the %s. If that is what you want, set deletion_protection = false and apply that alone, then run this again.", r.noun),
	)
}
