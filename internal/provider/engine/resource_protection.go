package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// protect refuses a plan that would destroy or replace a protected object. An object that is being
// deleted already has nothing left to protect.
func (r *managedResource[M]) protect(req resource.ModifyPlanRequest, remembered *memory, diags *diag.Diagnostics) {
	if req.State.Raw.IsNull() {
		if remembered.Protected {
			diags.Append(r.protectionError("replace", req.Plan.Raw))
		}
		return
	}
	remembered.Protected = r.isProtected(req.State.Raw) && !remembered.Deleting
	if remembered.Protected && req.Plan.Raw.IsNull() {
		diags.Append(r.protectionError("destroy", req.State.Raw))
	}
}

// checkReplaceable refuses a replacement to which the definition objects. It is too late for that if the object is going anyway.
func (r *managedResource[M]) checkReplaceable(req resource.ModifyPlanRequest, p *Planning[M], remembered *memory, diags *diag.Diagnostics) {
	switch {
	case r.Irreplaceable == nil, p.vanishes:
	case p.Prior != nil:
		objection := r.Irreplaceable(p)
		if remembered.Irreplaceable = objection != nil; objection != nil && p.Replaces() {
			diags.Append(r.failureTo("replace", req.State.Raw).Diagnostic(objection))
		}
	case remembered.Irreplaceable:
		diags.Append(r.failureTo("replace", req.Plan.Raw).Diagnostic(fmt.Errorf(
			"a replacement would lose what this configuration cannot make again. Run without -replace, or see what the page of %s says of replacements",
			r.typeName)))
	}
}

// stateOnFailure returns the state to save if an update of more than local arguments fails.
func (d *Definition[M]) stateOnFailure(state tftypes.Value, req resource.UpdateRequest) tftypes.Value {
	saved := d.withLocalArguments(state, req.Plan.Raw)
	if !d.DerivedProtection || !tfschema.AttributesOf(req.Config.Raw)[d.ProtectedBy].IsNull() {
		return saved
	}
	before := tfschema.AttributesOf(req.State.Raw)
	return tfschema.WithAttributes(saved, func(name string, _ tftypes.Value) tftypes.Value { return before[name] }, d.ProtectedBy)
}

func (d *Definition[M]) isProtected(state tftypes.Value) bool {
	values := tfschema.AttributesOf(state)
	// Destroy only forgets what Git owns, so there is nothing to protect.
	return values[d.ProtectedBy].Equal(tftypes.NewValue(tftypes.Bool, true)) &&
		!values["managed_by"].Equal(tftypes.NewValue(tftypes.String, ByGitOps))
}

func (r *managedResource[M]) protectionError(verb string, of tftypes.Value) diag.Diagnostic {
	subject := r.subject(of)
	if verb == "replace" {
		subject = "a " + r.Noun // The plan holds the successor's name.
	}
	return diag.NewErrorDiagnostic(
		fmt.Sprintf("Refusing to %s %s: deletion protection is on", verb, subject),
		fmt.Sprintf("This run would delete the %s. If that is what you want, set %s = false and apply that alone, then run this again.",
			r.Noun, r.ProtectedBy),
	)
}

func (d *Definition[M]) changesProtection(state, plan tftypes.Value) bool {
	return d.ProtectedBy != "" && !tfschema.AttributesOf(state)[d.ProtectedBy].Equal(tfschema.AttributesOf(plan)[d.ProtectedBy])
}

// passProtectionOn never fails the update, so that an object on a broken cluster can still be unprotected.
func (r *managedResource[M]) passProtectionOn(ctx context.Context, m *M, plan tftypes.Value, diags *diag.Diagnostics) {
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), patience)
	defer cancel()
	if err := r.Protect(ctx, r.Session.beginApplying(ctx, diags, types.StringNull()), m); err != nil {
		diags.AddWarning("The change of "+r.ProtectedBy+" has not reached the "+r.subject(plan), tfschema.Sentence(err)+
			"\n\nTerraform has saved it. The annotation that tells Argo CD whether it may prune is put right at the next update.")
	}
}
