package provider

import (
	"cmp"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

type upboundModel struct {
	Host          types.String `tfsdk:"host"`
	Organization  types.String `tfsdk:"organization"`
	Token         types.String `tfsdk:"token"`
	CACertificate types.String `tfsdk:"ca_certificate"`
	AuthURL       types.String `tfsdk:"auth_url"`
}

func upboundBlock() schema.Block {
	return tfschema.SingleBlock("A Space in Upbound Cloud. The provider exchanges the token by itself, and needs no `up` program.", tfschema.Attributes{
		"host":         tfschema.RequiredString("The Space's host name, as `up ctx` shows it.", tfschema.IsServer),
		"organization": tfschema.RequiredString("The organization's name."),
		"token": tfschema.Sensitive(tfschema.OptionalString("A personal or robot token. Only that of an owner or admin of the organization " +
			"creates groups, and any other needs a role in each group that it uses. Defaults to `UP_TOKEN`.")),
		"ca_certificate": tfschema.OptionalString("CA bundle of the Space, and of `auth_url` if that is set, as PEM. "+
			"The kubeconfig that `up ctx` writes has the Space's as `certificate-authority-data`, which may be given as it is. "+
			"Defaults to the system's, which Upbound does not promise to be enough.", tfschema.IsPEM),
		"auth_url": tfschema.OptionalString("Where tokens are exchanged. Defaults to `"+spaces.DefaultAuthURL+"`.", tfschema.IsServer),
	})
}

func (m upboundModel) upbound() spaces.Upbound {
	return spaces.Upbound{
		Host: m.Host.ValueString(), Organization: m.Organization.ValueString(), Token: cmp.Or(m.Token.ValueString(), os.Getenv("UP_TOKEN")),
		CACertificate: m.CACertificate.ValueString(), AuthURL: m.AuthURL.ValueString(),
	}
}
