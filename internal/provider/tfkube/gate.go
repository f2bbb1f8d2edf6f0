package tfkube

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// waitModel is what the gate and the wait action share.
type waitModel struct {
	Targets      []targetModel `tfsdk:"target"`
	StableFor    types.String  `tfsdk:"stable_for"`
	FailureGrace types.String  `tfsdk:"failure_grace"`
}

func stableForAttribute() schema.StringAttribute {
	return tfschema.OptionalString("How long all targets must stay ready without a break. Defaults to `0s`.", tfschema.IsDuration)
}

// wait returns nil after adding an error to op's diagnostics.
func (m waitModel) wait(ctx context.Context, op *engine.Operation, timeout time.Duration) *readiness.Node {
	hub := argocd.NewHub(op.Lifecycle)
	hub.Waiter.StableFor = tfschema.ParseDuration(m.StableFor)
	targets, err := targetsOf(op.Clusters, m.Targets)
	if err == nil {
		err = m.fits(timeout)
	}
	for _, target := range m.Targets {
		if target.Ref != nil && target.Ref.SpecVersion.ValueInt64() > 0 {
			hub.Waiter.Changes.Assume(target.Ref.AsTarget().UID)
		}
	}
	var result readiness.Result
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		result, err = hub.AwaitTargets(ctx, targets...)
	}
	if err != nil {
		op.Diags.Append(engine.Failure{Summary: "Cannot wait for the targets"}.Diagnostic(err))
		return nil
	}
	return result.Tree
}

func (m waitModel) fits(timeout time.Duration) error {
	if tfschema.ParseDuration(m.StableFor) >= timeout {
		return errors.New("stable_for is not shorter than the timeout, so the wait could never pass: raise the timeout")
	}
	return nil
}

type gateModel struct {
	waitModel
	ID       types.String      `tfsdk:"id"`
	Triggers map[string]string `tfsdk:"triggers"`
	Values   map[string]string `tfsdk:"values"`
	Timeouts timeouts.Value    `tfsdk:"timeouts"`
}

// gateResource runs again by replacement. An update would not do: Terraform skips one whose
// unknown arguments turn out unchanged, as the id of a replaced control plane does.
type gateResource struct{ engine.Configured }

// NewGateResource is idp_readiness_gate.
func NewGateResource() resource.Resource { return &gateResource{} }

func (*gateResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = engine.TypePrefix + "readiness_gate"
}

func (r *gateResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Receive(req.ProviderData)
}

func (*gateResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	target := targetBlock()
	target.PlanModifiers = []planmodifier.List{listplanmodifier.RequiresReplace()}
	triggers := tfschema.StringMap("Any values. The gate runs again when they change.")
	triggers.PlanModifiers = []planmodifier.Map{mapplanmodifier.RequiresReplace()}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Blocks an apply until Kubernetes objects are ready, and says why if they are not. " +
			"It writes nothing unless a target has a `revision`, and destroying it touches no cluster.",
		Attributes: tfschema.Attributes{
			"id":            tfschema.StableComputedString("A new value each time the gate passes."),
			"stable_for":    stableForAttribute(),
			"failure_grace": tfschema.FailureGraceAttribute(),
			"triggers":      triggers,
			"values": schema.MapAttribute{
				Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{mapplanmodifier.UseStateForUnknown()},
				MarkdownDescription: "The targets' `outputs` when the gate passed. A value that is not a string is JSON.",
			},
		},
		Blocks: tfschema.Blocks{
			"target":   target,
			"timeouts": timeouts.Block(ctx, timeouts.Opts{Create: true, CreateDescription: "How long each run of the gate may take. Defaults to `10m`."}),
		},
	}
}

// ModifyPlan finds the mistakes that need no wait to see.
func (r *gateResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || !req.State.Raw.IsNull() || r.Session == nil {
		return
	}
	m, timeout := r.decode(ctx, req.Plan, &resp.Diagnostics)
	problems := []error{uniqueOutputs(m.Targets)}
	if tfschema.Known(req.Plan.Raw, "timeouts") {
		problems = append(problems, m.fits(timeout))
	}
	op := r.Session.Begin(ctx, &resp.Diagnostics, types.StringNull())
	for i, target := range m.Targets {
		at := tftypes.NewAttributePath().WithAttributeName("target").WithElementKeyInt(i)
		if tfschema.KnownAt(req.Plan.Raw, at.WithAttributeName("ref")) && tfschema.KnownAt(req.Plan.Raw, at.WithAttributeName("cluster")) {
			problems = append(problems, checkTarget(op.Clusters, target))
		}
		if target.Ref == nil && tfschema.KnownAt(req.Plan.Raw, at) {
			if t, err := target.target(); err == nil {
				op.WarnIfUnserved(ctx, t.Cluster, t.Type)
			}
		}
	}
	for _, err := range problems {
		if err != nil && !errors.Is(err, clusters.ErrUnknown) {
			resp.Diagnostics.Append(engine.Failure{Summary: "Cannot plan the gate"}.Diagnostic(err))
		}
	}
}

func (*gateResource) decode(ctx context.Context, plan tfsdk.Plan, diags *diag.Diagnostics) (m gateModel, timeout time.Duration) {
	diags.Append(tfschema.Decode(ctx, tfsdk.State(plan), &m)...)
	timeout, problems := m.Timeouts.Create(ctx, engine.DefaultWaitTimeout)
	diags.Append(problems...)
	return m, timeout
}

func (r *gateResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, timeout := r.decode(ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	op := r.Session.Begin(ctx, &resp.Diagnostics, m.FailureGrace).AnnounceGate("readiness_gate", "create")
	if tree := m.wait(ctx, op, timeout); tree != nil {
		m.ID, m.Values = types.StringValue(string(uuid.NewUUID())), valuesOf(tree)
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
		resp.State.Raw = engine.HideCredentials(req.Plan.Raw, resp.State.Raw, &resp.Diagnostics)
	}
}

// Read has nothing to do: a gate records that it passed, and later ill health must not make a diff.
func (*gateResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

// Update stores settings for the next run.
func (*gateResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (*gateResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
