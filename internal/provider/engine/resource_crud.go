package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (r *managedResource[M]) decodeModel(ctx context.Context, from tfsdk.State, diags *diag.Diagnostics) *M {
	if from.Raw.IsNull() {
		return nil
	}
	m := new(M)
	diags.Append(tfschema.Decode(ctx, from, m)...)
	return m
}

func (r *managedResource[M]) failureTo(verb string, of tftypes.Value) Failure {
	id := r.idOf(of)
	return Failure{Summary: strings.TrimSpace(fmt.Sprintf("Cannot %s %s %s", verb, r.Noun, id)), typeName: r.typeName, id: id}
}

// Create stores no state on failure: Terraform would taint it, and the next run would destroy the object.
func (r *managedResource[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	c := Change[M]{Planned: r.decodeModel(ctx, tfsdk.State(req.Plan), diags), Config: r.decodeModel(ctx, tfsdk.State(req.Config), diags)}
	timeout, problems := baseOf(c.Planned).Timeouts.Create(ctx, r.Timeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	op := r.Session.Begin(ctx, diags, baseOf(c.Planned).FailureGrace)
	pending, err := r.Write(bounded, op, c)
	if err == nil {
		err = pending.finish(bounded, op)
	}
	if err != nil {
		f := r.failureTo("create", req.Plan.Raw)
		f.Aftermath = unfinishedNote(pending.Written.Marked(), err)
		diags.Append(f.Diagnostic(err))
		return
	}
	r.store(ctx, req.Plan, c.Planned, &resp.State, diags)
	r.setIdentity(ctx, resp.State.Raw, resp.Identity, diags)
}

// finish settles the change and removes its marks.
func (p Pending) finish(ctx context.Context, op *Operation) error {
	if p.Settle != nil {
		if err := p.Settle(ctx); err != nil {
			return err
		}
	}
	// This is the last request, because a kill between it and Terraform's save needs an import. A failure
	// is only a warning: the objects are ready and must reach state, and the next refresh sees the mark.
	if err := op.Lifecycle.Finish(ctx, p.Written); err != nil {
		op.Diags.AddWarning("The object is ready, but still marked as unfinished", tfschema.Sentence(err)+"\n\nThe next apply removes the mark.")
	}
	return nil
}

func (r *managedResource[M]) store(ctx context.Context, plan tfsdk.Plan, m *M, state *tfsdk.State, diags *diag.Diagnostics) {
	diags.Append(state.Set(ctx, m)...)
	state.Raw = r.withID(state.Raw)
	filled, err := tfschema.FillUnknowns(plan.Raw, state.Raw)
	if err != nil {
		diags.AddError("Cannot store the result", tfschema.Sentence(err))
		return
	}
	state.Raw = filled
}

func (r *managedResource[M]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	defer func() { r.setIdentity(ctx, resp.State.Raw, resp.Identity, diags) }()
	c := Change[M]{r.decodeModel(ctx, req.State, diags), r.decodeModel(ctx, tfsdk.State(req.Plan), diags),
		r.decodeModel(ctx, tfsdk.State(req.Config), diags)}
	timeout, problems := baseOf(c.Planned).Timeouts.Update(ctx, r.Timeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	// These take effect whatever becomes of the rest, so that a broken object can still be unprotected.
	resp.State.Raw = r.withLocalArguments(req.State.Raw, req.Plan.Raw)
	if resp.State.Raw.Equal(req.Plan.Raw) {
		return
	}

	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	op := r.Session.Begin(ctx, diags, baseOf(c.Planned).FailureGrace)
	pending, err := r.Write(bounded, op, c)
	if err == nil {
		err = pending.finish(bounded, op)
		r.store(ctx, req.Plan, c.Planned, &resp.State, diags)
	}
	if err != nil {
		resp.State.Raw = tfschema.WithAttributes(resp.State.Raw,
			func(string, tftypes.Value) tftypes.Value { return tftypes.NewValue(tftypes.Bool, false) }, "settled")
		f := r.failureTo("update", req.Plan.Raw)
		f.Aftermath = "The next run plans this update again."
		diags.Append(f.Diagnostic(err))
	}
}

func (r *managedResource[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, protectedKey, nil)...)
	found := r.read(ctx, &resp.State, &resp.Diagnostics)
	r.setIdentity(ctx, resp.State.Raw, resp.Identity, &resp.Diagnostics)
	switch {
	case found:
	case !tfschema.AttributesOf(req.State.Raw)["inherited_from"].IsNull():
		// Dropping it would orphan an object that is merely somewhere else.
		resp.Diagnostics.AddError("Cannot find the moved "+r.Noun+" "+r.idOf(req.State.Raw),
			"Check that the provider's connection and namespace lead to where the old provider made it.")
	default:
		resp.State.RemoveResource(ctx)
	}
}

// read refreshes state. It reports false only on proof that the object is gone.
func (r *managedResource[M]) read(ctx context.Context, state *tfsdk.State, diags *diag.Diagnostics) bool {
	m := r.decodeModel(ctx, *state, diags)
	f := r.failureTo("read", state.Raw)
	if diags.HasError() {
		return true
	}
	err := r.reachable(m)
	if errors.Is(err, clusters.ErrUnknown) && !baseOf(m).Imported() {
		diags.AddWarning("Could not check for changes", fmt.Sprintf("The %s %s is assumed to be unchanged, because %s.", r.Noun, f.id, err))
		return true
	} else if err != nil {
		f.Aftermath = stillInStateNote(baseOf(m))
		diags.Append(f.Diagnostic(err))
		return true
	}
	found, err := r.Refresh(ctx, r.Session.Begin(ctx, diags, types.StringNull()), m)
	if err != nil {
		diags.Append(f.Diagnostic(err))
	} else if found {
		diags.Append(state.Set(ctx, m)...)
		state.Raw = r.withID(state.Raw)
	}
	return found || err != nil
}

func stillInStateNote(b *Base) string {
	if b.Imported() {
		return ""
	}
	return "If you are removing this connection, remove its resources first, in a run of their own."
}

// reachable checks that the provider has a connection for each cluster that m needs. It dials nothing.
func (r *managedResource[M]) reachable(m *M) error {
	var notYetKnown error
	for _, name := range r.Needs(m) {
		if name == "" {
			notYetKnown = clusters.ErrUnknown
		} else if err := r.Session.Clusters.Check(name); errors.Is(err, clusters.ErrUnknown) {
			notYetKnown = err
		} else if err != nil {
			return err
		}
	}
	return notYetKnown
}

func (r *managedResource[M]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	m := r.decodeModel(ctx, req.State, diags)
	timeout, problems := baseOf(m).Timeouts.Delete(ctx, r.Timeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	// Checked again here, because a plan cannot see that a resource is tainted.
	if r.isProtected(req.State.Raw) {
		diags.Append(r.protectionError("destroy", req.State.Raw))
		return
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := r.Destroy(bounded, r.Session.Begin(ctx, diags, baseOf(m).FailureGrace), m); err != nil {
		f := r.failureTo("destroy", req.State.Raw)
		f.Aftermath = "It stays in state. Run again to go on."
		diags.Append(f.Diagnostic(err))
	}
}
