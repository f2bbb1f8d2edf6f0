package engine

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// protectedKey carries deletion protection from Terraform's first plan of a replacement, which has
// the state, to its second, which has only the private data. Read clears it, or an object that
// was deleted by hand could not be created again.
const protectedKey = "protected"

func (r *managedResource[M]) protect(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	switch {
	case req.State.Raw.IsNull():
		replacing, problems := req.Private.GetKey(ctx, protectedKey)
		if resp.Diagnostics.Append(problems...); len(replacing) > 0 {
			resp.Diagnostics.Append(r.protectionError("replace", req.Plan.Raw))
		}
	case !r.isProtected(req.State.Raw):
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, protectedKey, nil)...)
	case req.Plan.Raw.IsNull():
		resp.Diagnostics.Append(r.protectionError("destroy", req.State.Raw))
	default:
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, protectedKey, []byte("true"))...)
	}
}

func (d *Definition[M]) isProtected(state tftypes.Value) bool {
	values := tfschema.AttributesOf(state)
	// Destroy only forgets what Git owns, so there is nothing to protect.
	return values[d.ProtectedBy].Equal(tftypes.NewValue(tftypes.Bool, true)) &&
		!values["managed_by"].Equal(tftypes.NewValue(tftypes.String, ByGitOps))
}

func (r *managedResource[M]) protectionError(verb string, of tftypes.Value) diag.Diagnostic {
	subject := r.Noun + " " + r.idOf(of)
	if verb == "replace" {
		subject = "a " + r.Noun // The plan holds the successor's name.
	}
	return diag.NewErrorDiagnostic(
		fmt.Sprintf("Refusing to %s %s: deletion protection is on", verb, subject),
		fmt.Sprintf("This run would delete the %s. If that is what you want, set %s = false and apply that alone, then run this again.",
			r.Noun, r.ProtectedBy),
	)
}
