package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// streamingAction is the part that all actions share.
type streamingAction struct {
	configured
	name string
}

func (a *streamingAction) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = typePrefix + a.name
}

func (a *streamingAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.receive(req.ProviderData)
}

// stream begins an operation whose progress goes to the terminal.
func (a *streamingAction) stream(resp *action.InvokeResponse, failureGrace types.String) *operation {
	return a.Session.beginReporting(&resp.Diagnostics, failureGrace, func(line string) {
		resp.SendProgress(action.InvokeProgressEvent{Message: line})
	})
}

func actionTimeouts(ctx context.Context) schema.Block {
	return timeouts.BlockWithOpts(ctx, timeouts.Opts{InvokeDescription: "How long the action may take. Defaults to `10m`."})
}
