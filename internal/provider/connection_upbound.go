package provider

import (
	"cmp"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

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
	return singleBlock("A Space in Upbound Cloud. The provider exchanges the token by itself, and needs no `up` program.", attributes{
		"host":           requiredString("The Space's host name, as `up ctx` shows it.", isServer),
		"organization":   requiredString("The organization's name."),
		"token":          sensitive(optionalString("A personal or robot token. Defaults to `UP_TOKEN`.")),
		"ca_certificate": optionalString("CA bundle of the Space, and of `auth_url` if that is set, as PEM. Defaults to the system's.", isPEM),
		"auth_url":       optionalString("Where tokens are exchanged. Defaults to `"+spaces.DefaultAuthURL+"`.", isServer),
	})
}

func (m upboundModel) upbound() spaces.Upbound {
	return spaces.Upbound{
		Host: m.Host.ValueString(), Organization: m.Organization.ValueString(), Token: cmp.Or(m.Token.ValueString(), os.Getenv("UP_TOKEN")),
		CACertificate: m.CACertificate.ValueString(), AuthURL: m.AuthURL.ValueString(),
	}
}
