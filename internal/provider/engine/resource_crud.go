package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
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

// subject names the resource in a sentence, after "the".
func (r *managedResource[M]) subject(of tftypes.Value) string {
	return strings.TrimSpace(r.Noun + " " + r.idOf(of))
}

// Create stores no state on failure unless the provider asks for that, because Terraform taints such
// state and the next run destroys the object.
func (r *managedResource[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	c := Change[M]{Planned: r.decodeModel(ctx, tfsdk.State(req.Plan), diags), Config: r.decodeModel(ctx, tfsdk.State(req.Config), diags)}
	timeout, problems := baseOf(c.Planned).Timeouts.Create(ctx, r.Timeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	op := r.Session.beginApplying(ctx, diags, baseOf(c.Planned).FailureGrace)
	r.announce(op, "create", req.Plan.Raw)
	pending, err := r.Write(bounded, op, c)
	if err == nil {
		err = pending.finish(bounded, op)
	}
	left := slices.DeleteFunc(pending.Written.Marked(), func(ref clusters.Ref) bool { return readiness.FoundDeleted(err, ref) })
	if _, takenOver := errors.AsType[*lifecycle.TakenOverError](err); takenOver {
		left = nil
	}
	taints := err != nil && len(left) > 0 && r.Session.TaintFailedCreates && !r.isProtected(req.Plan.Raw)
	if err == nil || taints {
		r.store(ctx, req.Plan, c.Planned, &resp.State, diags)
		r.setIdentity(ctx, resp.State.Raw, resp.Identity, diags)
		r.rememberWrite(ctx, op, c.Planned, resp.Private, diags)
	}
	if err == nil {
		return
	}
	f := r.failureTo("create", req.Plan.Raw)
	f.Aftermath = unfinishedNote(left, err)
	if taints {
		resp.State.Raw = unsettled(resp.State.Raw)
		f.Aftermath = "It is saved in state as tainted, so destroy removes it and the next apply replaces it."
	}
	diags.Append(f.Diagnostic(err))
}

// rememberWrite is for a write that has reached its server. It may follow an interrupt.
func (r *managedResource[M]) rememberWrite(ctx context.Context, op *Operation, m *M, private privateState, diags *diag.Diagnostics) {
	remembered := memory{Server: loadMemory(ctx, private, diags).Server, Respellings: op.Lifecycle.Baseline.Saved()}
	r.locate(context.WithoutCancel(ctx), m, remembered).remember(&remembered)
	remembered.save(ctx, private, diags)
}

func unsettled(state tftypes.Value) tftypes.Value {
	return tfschema.WithAttributes(state, func(string, tftypes.Value) tftypes.Value { return tftypes.NewValue(tftypes.Bool, false) }, "settled")
}

// finish settles the change and removes its marks.
func (p Pending) finish(ctx context.Context, op *Operation) error {
	if p.Settle != nil {
		if err := p.Settle(ctx); err != nil {
			return err
		}
	}
	// This is the last write, because a kill between it and Terraform's save needs an import.
	err := op.Lifecycle.Finish(ctx, p.Written)
	if _, takenOver := errors.AsType[*lifecycle.TakenOverError](err); takenOver {
		return err
	}
	// Any other failure is only a warning: the objects are ready and must reach state, and the next refresh sees the mark.
	if err != nil {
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
	state.Raw = HideCredentials(plan.Raw, filled, diags)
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
	resp.State.Raw = r.stateOnFailure(req.State.Raw, req)
	remembered := loadMemory(ctx, req.Private, diags)
	if r.changesOnlyLocal(req.State.Raw, req.Plan.Raw) && !remembered.Rewrite {
		resp.State.Raw = req.Plan.Raw
		if r.changesProtection(req.State.Raw, req.Plan.Raw) {
			r.passProtectionOn(ctx, c.Planned, req.Plan.Raw, diags)
		}
		return
	}
	at := r.locate(ctx, c.Prior, remembered)
	if remembered.Elsewhere != nil && at.now == remembered.Elsewhere.Server && !r.isProtected(req.Plan.Raw) {
		// The plan lifts the protection of an object that is not on this server, so there is nothing to write to.
		r.store(ctx, req.Plan, c.Prior, &resp.State, diags)
		return
	}

	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	op := r.Session.beginApplying(ctx, diags, baseOf(c.Planned).FailureGrace)
	r.announce(op, "update", req.Plan.Raw, req.State.Raw)
	at.tell(op)
	op.Lifecycle.Baseline.Load(remembered.Respellings)
	pending, err := r.Write(bounded, op, c)
	if err == nil {
		err = pending.finish(bounded, op)
		r.store(ctx, req.Plan, c.Planned, &resp.State, diags)
		r.rememberWrite(ctx, op, c.Planned, resp.Private, diags)
	} else if pending.PriorHasProgress {
		diags.Append(resp.State.Set(ctx, c.Prior)...)
		resp.State.Raw = r.stateOnFailure(resp.State.Raw, req)
	}
	if err != nil {
		resp.State.Raw = unsettled(resp.State.Raw)
		f := r.failureTo("update", req.Plan.Raw)
		f.Aftermath = "The next run plans this update again."
		diags.Append(f.Diagnostic(err))
	}
}

func (r *managedResource[M]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	m := r.decodeModel(ctx, req.State, diags)
	timeout, problems := baseOf(m).Timeouts.Delete(ctx, r.Timeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	// Checked again here, because a plan cannot see that a resource is tainted.
	remembered := loadMemory(ctx, req.Private, diags)
	if r.isProtected(req.State.Raw) && !remembered.Deleting {
		diags.Append(r.protectionError("destroy", req.State.Raw))
		return
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	op := r.Session.beginApplying(ctx, diags, baseOf(m).FailureGrace)
	r.announce(op, "destroy", req.State.Raw)
	op.MovingAway = remembered.MovingAway
	at := r.locate(bounded, m, remembered)
	at.tell(op)
	err := at.checkDestroy(req.State.Raw)
	if found := remembered.Elsewhere; err == nil && found != nil && !found.Namesake && found.Server == at.now {
		return // The plan has said that it gives the object up.
	}
	if !at.same() && at.now != (clusters.Address{}) {
		// The plan has not told the user if it was made without a refresh or for another server. Nor has it for a
		// tainted object, whose private state Terraform drops, but only noteElsewhere leaves a namesake in state.
		var presence lifecycle.Presence
		presence, err = r.Refresh(bounded, op, new(*m))
		if err == nil && (presence == lifecycle.Namesake || (presence == lifecycle.Gone && at.known())) {
			diags.Append(r.elsewhereError(at, presence == lifecycle.Namesake, req.State.Raw))
			return
		}
	}
	if err == nil {
		err = r.Destroy(bounded, op, m)
	}
	if err != nil {
		f := r.failureTo("destroy", req.State.Raw)
		f.Aftermath = "It stays in state. Run again to go on."
		diags.Append(f.Diagnostic(err))
	}
}
