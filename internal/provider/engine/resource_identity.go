package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/defaults"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (r *managedResource[M]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{}
	for _, name := range r.Identity {
		required := !r.Attributes[name].IsOptional() && !r.mayBeEmpty(name)
		resp.IdentitySchema.Attributes[name] = identityschema.StringAttribute{
			RequiredForImport: required, OptionalForImport: !required, Description: fmt.Sprintf("The resource's `%s`.", name),
		}
	}
}

// identityOf has an empty string for each part that is null or unknown.
func (d *Definition[M]) identityOf(object tftypes.Value) []string {
	values := tfschema.AttributesOf(object)
	return kube.MapSlice(d.Identity, func(name string) (part string) {
		_ = values[name].As(&part)
		return part
	})
}

// idOf is empty while a part is unknown.
func (d *Definition[M]) idOf(object tftypes.Value) string {
	parts := d.identityOf(object)
	if !tfschema.Known(object, d.Identity...) {
		return ""
	}
	if d.Qualified && parts[0] == "" {
		parts = parts[1:]
	}
	return strings.Join(parts, d.separator())
}

func (d *Definition[M]) withID(object tftypes.Value) tftypes.Value {
	return tfschema.WithString(object, "id", types.StringValue(d.idOf(object)))
}

func (d *Definition[M]) separator() string { return cmp.Or(d.IDSeparator, "/") }

func (d *Definition[M]) idFormats() []string {
	format := func(names []string) string { return "<" + strings.Join(names, ">"+d.separator()+"<") + ">" }
	if d.Qualified {
		return []string{format(d.Identity[1:]), format(d.Identity)}
	}
	return []string{format(d.Identity)}
}

func (d *Definition[M]) mayBeEmpty(name string) bool {
	return slices.Contains(d.OptionalIdentity, name) || (d.Qualified && name == d.Identity[0])
}

func (d *Definition[M]) completeID(parts []string) bool {
	for i, name := range d.Identity {
		if len(parts) != len(d.Identity) || (parts[i] == "" && !d.mayBeEmpty(name)) {
			return false
		}
	}
	return true
}

func (d *Definition[M]) setIdentity(ctx context.Context, state tftypes.Value, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	for i, part := range d.identityOf(state) {
		value := types.StringValue(part)
		if d.Qualified && i == 0 {
			value = tfschema.StringOrNull(part)
		}
		diags.Append(identity.SetAttribute(ctx, path.Root(d.Identity[i]), value)...)
	}
}

func (r *managedResource[M]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	parts := strings.SplitN(req.ID, r.separator(), len(r.Identity))
	if r.Qualified && len(parts) < len(r.Identity) {
		parts = slices.Insert(parts, 0, "")
	}
	if req.ID == "" && req.Identity != nil {
		parts = r.identityOf(req.Identity.Raw)
	} else if !r.completeID(parts) {
		resp.Diagnostics.AddError("Invalid import id", fmt.Sprintf("Write the id as %s, not %q.", strings.Join(r.idFormats(), " or "), req.ID))
		return
	}
	r.seed(ctx, parts, &resp.State, &resp.Diagnostics)
	r.setIdentity(ctx, resp.State.Raw, resp.Identity, &resp.Diagnostics)
}

// seed writes a state that has an identity and the default arguments. The Read that follows fills in the rest.
func (d *Definition[M]) seed(ctx context.Context, parts []string, state *tfsdk.State, diags *diag.Diagnostics) {
	for name, attribute := range d.buildSchema(ctx).Attributes {
		switch typed := attribute.(type) {
		case schema.BoolAttribute:
			if typed.Default != nil {
				var value defaults.BoolResponse
				typed.Default.DefaultBool(ctx, defaults.BoolRequest{}, &value)
				diags.Append(state.SetAttribute(ctx, path.Root(name), value.PlanValue)...)
			}
		case schema.StringAttribute:
			var value defaults.StringResponse
			if typed.Default != nil {
				typed.Default.DefaultString(ctx, defaults.StringRequest{}, &value)
			}
			if i := slices.Index(d.Identity, name); i >= 0 {
				value.PlanValue = tfschema.StringOrNull(cmp.Or(parts[i], value.PlanValue.ValueString()))
				diags.Append(validateText(ctx, typed, name, value.PlanValue)...)
			}
			diags.Append(state.SetAttribute(ctx, path.Root(name), value.PlanValue)...)
		}
	}
}

func validateText(ctx context.Context, attribute schema.StringAttribute, name string, value types.String) diag.Diagnostics {
	var resp validator.StringResponse
	for _, v := range attribute.Validators {
		v.ValidateString(ctx, validator.StringRequest{Path: path.Root(name), ConfigValue: value}, &resp)
	}
	return resp.Diagnostics
}
