package provider

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type notifyModel struct {
	URL           types.String `tfsdk:"url"`
	Token         types.String `tfsdk:"token"`
	CACertificate types.String `tfsdk:"ca_certificate"`
}

func notifyBlock() schema.Block {
	return tfschema.SingleBlock("Where to post a CloudEvent when a wait starts, changes its verdict and ends. "+
		"A receiver that is down or slow never fails a run or holds up a resource. See [Watching a wait](guides/watching-a-wait.md).", tfschema.Attributes{
		"url": tfschema.Sensitive(tfschema.RequiredString(
			"The receiver's `https://` or `http://` URL. No redirect is followed. `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply.")),
		"token":          tfschema.Sensitive(tfschema.OptionalString("Sent to `url` as `Authorization: Bearer <token>`.")),
		"ca_certificate": tfschema.OptionalString("The CAs to trust, as PEM. Defaults to the system's.", tfschema.IsPEM),
	}, tfschema.BlockSatisfies(checkNotifyBlock))
}

// checkNotifyBlock belongs to the block, because Terraform prints the line of an argument that has an error of its own.
func checkNotifyBlock(arguments tfschema.Arguments) error {
	if arguments.Given("url") {
		if err := notify.CheckURL(arguments.StringValue("url")); err != nil {
			return err
		}
	}
	return notify.CheckToken(arguments.StringValue("token"))
}

// notifier returns nil, with a warning, if the block cannot be used. ctx must be one whose log outlives its call.
func (m notifyModel) notifier(ctx context.Context, queue *notify.Queue, owner string, diags *diag.Diagnostics) *notify.Notifier {
	receiver, err := notify.NewReceiver(notify.Config{URL: m.URL.ValueString(), Token: m.Token.ValueString(), CACertificate: m.CACertificate.ValueString()})
	if err != nil {
		diags.AddWarning("The notify block cannot be used", tfschema.Sentence(err)+"\n\nThe run goes on, and posts no events.")
		return nil
	}
	return &notify.Notifier{Queue: queue, Receiver: receiver, Origin: notify.OriginOf(owner, os.Getenv), Log: func(line string) { tflog.Warn(ctx, line) }}
}
