package engine

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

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
