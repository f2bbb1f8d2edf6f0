package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Action is the part that all actions share.
type Action struct {
	Configured
	TypeSuffix string
}

// Metadata implements action.Action.
func (a *Action) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = TypePrefix + a.TypeSuffix
}

// Configure implements action.ActionWithConfigure.
func (a *Action) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.Receive(req.ProviderData)
}

// Stream begins an operation whose progress goes to the terminal.
func (a *Action) Stream(resp *action.InvokeResponse, failureGrace types.String) *Operation {
	a.Session.Clusters.Copies().End()
	return a.Session.beginReporting(&resp.Diagnostics, failureGrace, func(line string) {
		resp.SendProgress(action.InvokeProgressEvent{Message: line})
	}).AnnounceGate(a.TypeSuffix, "invoke")
}

// ActionTimeouts is the timeouts block of every action.
func ActionTimeouts(ctx context.Context) schema.Block {
	return timeouts.BlockWithOpts(ctx, timeouts.Opts{InvokeDescription: "How long the action may take. Defaults to `10m`."})
}
