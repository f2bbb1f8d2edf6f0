package tfkube

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type waitActionModel struct {
	waitModel
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

type waitAction struct{ engine.Action }

// NewWaitAction is the idp_wait action.
func NewWaitAction() action.Action { return &waitAction{engine.Action{TypeSuffix: "wait"}} }

func (*waitAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs the wait of `idp_readiness_gate` and prints each change in an object's readiness as it happens. Needs Terraform 1.14.",
		Attributes:          map[string]schema.Attribute{"stable_for": stableForAttribute(), "failure_grace": tfschema.FailureGraceAttribute()},
		Blocks:              map[string]schema.Block{"target": targetBlock(), "timeouts": engine.ActionTimeouts(ctx)},
	}
}

func (a *waitAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var m waitActionModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	timeout, problems := m.Timeouts.Invoke(ctx, engine.DefaultWaitTimeout)
	if resp.Diagnostics.Append(problems...); !resp.Diagnostics.HasError() {
		m.wait(ctx, a.Stream(resp, m.FailureGrace), timeout)
	}
}
