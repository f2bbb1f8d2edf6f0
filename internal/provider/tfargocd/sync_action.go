package tfargocd

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type syncActionModel struct {
	Application  types.String   `tfsdk:"application"`
	Prune        types.Bool     `tfsdk:"prune"`
	FailureGrace types.String   `tfsdk:"failure_grace"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

type syncAction struct{ engine.Action }

// NewSyncAction returns the action idp_argocd_sync.
func NewSyncAction() action.Action { return &syncAction{engine.Action{TypeSuffix: "argocd_sync"}} }

func (*syncAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Syncs an Argo CD Application, prints its progress, and waits until its whole tree is Synced and Healthy. " +
			"If the action ends first, it terminates its sync. Needs Terraform 1.14.",
		Attributes: map[string]schema.Attribute{
			"application": tfschema.RequiredString("The Application's name.", tfschema.IsObjectName),
			"prune": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Delete objects that are no longer in Git. Defaults to what its automated sync does, " +
					"and to `false` where that is off. A sync that would delete every object is refused, unless the Application has `allow_empty`.",
			},
			"failure_grace": tfschema.FailureGraceAttribute(),
		},
		Blocks: map[string]schema.Block{"timeouts": engine.ActionTimeouts(ctx)},
	}
}

func (a *syncAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var m syncActionModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	timeout, problems := m.Timeouts.Invoke(ctx, engine.DefaultWaitTimeout)
	resp.Diagnostics.Append(problems...)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	hub := hubOf(a.Stream(resp, m.FailureGrace))
	ref := hub.Ref(kinds.Application, m.Application.ValueString())
	app, err := hub.Clusters.Snapshot().Get(ctx, ref)
	if err == nil {
		err = hub.Sync(ctx, ref, argocd.SyncRequest{Prune: m.Prune.ValueBoolPointer()})
	}
	if err == nil {
		_, err = hub.AwaitApplication(ctx, lifecycle.Applied{Cluster: ref.Cluster, Object: app})
	}
	if err != nil {
		resp.Diagnostics.Append(engine.Failure{Summary: "Cannot sync " + ref.String()}.Diagnostic(err))
	}
}
