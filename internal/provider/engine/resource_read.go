package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (r *managedResource[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	// Terraform refreshes only while it plans. An apply has a provider of its own, which so never gets a copy.
	copies := r.Session.Clusters.Copies()
	copies.Begin()
	earlier := loadMemory(ctx, req.Private, &resp.Diagnostics)
	if tfschema.AttributesOf(req.State.Raw)["id"].IsNull() || resp.Diagnostics.HasError() {
		r.readOnce(ctx, req, earlier, resp) // An import has nothing that a copy could confirm.
		return
	}
	copies.Confirm(ctx, func(ctx context.Context) bool {
		resp.State, resp.Diagnostics = req.State, nil
		r.readOnce(ctx, req, earlier, resp)
		return len(resp.Diagnostics) == 0 && resp.State.Raw.Equal(req.State.Raw)
	})
}

func (r *managedResource[M]) readOnce(ctx context.Context, req resource.ReadRequest, earlier memory, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	remembered := memory{Server: earlier.Server, Respellings: earlier.Respellings, Owners: earlier.Owners}
	defer remembered.save(ctx, resp.Private, diags)
	defer r.Session.claims.Busy()()
	at, presence, err := r.read(ctx, &resp.State, earlier, diags)
	r.setIdentity(ctx, resp.State.Raw, resp.Identity, diags)
	switch {
	case r.awaitsCluster(req.State.Raw):
	case errors.Is(err, clusters.ErrUnknown) && req.ClientCapabilities.DeferralAllowed:
		resp.Deferred = deferredResource()
	case errors.Is(err, clusters.ErrUnknown) && !tfschema.AttributesOf(req.State.Raw)["id"].IsNull():
		diags.AddWarning("Could not check for changes", fmt.Sprintf("The %s is assumed to be unchanged, because %s.",
			r.subject(req.State.Raw), clusters.ErrUnknown))
	case err != nil:
		f := r.failureTo("read", req.State.Raw)
		if at.moved() && at.now != (clusters.Address{}) {
			f.Aftermath = at.explain(r.subject(req.State.Raw))
		}
		diags.Append(f.Diagnostic(err))
	case diags.HasError():
	case presence == lifecycle.Deleting:
		remembered.Deleting = true
		diags.AddWarning("An object is being deleted", fmt.Sprintf(
			"The %s, or the control plane that holds it, has been deleted and is not gone yet. An apply waits until it is gone, "+
				"and makes it again if it is still in the configuration.", r.subject(req.State.Raw)))
	case presence.Exists():
		if presence == lifecycle.MatchedByName && at.moved() {
			diags.AddWarning(connectionMoved, at.explain(r.subject(req.State.Raw))+
				" An object of that name is there, and is taken for the same one. No UID can confirm that, so check the connection before you apply.")
		}
		at.remember(&remembered)
	case !tfschema.AttributesOf(req.State.Raw)["inherited_from"].IsNull():
		// Dropping it would orphan an object that is merely somewhere else.
		diags.AddError("Cannot find the moved "+r.subject(req.State.Raw),
			"Check that the provider's connection and namespace lead to where the old resource made it.")
	case at.moved():
		remembered.Elsewhere = r.noteElsewhere(at, presence, req.State.Raw, diags)
	default:
		if presence == lifecycle.Namesake {
			diags.AddWarning("Another object has taken the name", fmt.Sprintf(
				"The %s has been deleted and made again. If an interrupted run of this workspace made it, or it is being deleted too, apply as usual. "+
					"Otherwise an apply does not write over it: import it or delete it, unless the resource is leaving the configuration.", r.subject(req.State.Raw)))
		}
		resp.State.RemoveResource(ctx)
	}
}

// read refreshes state, and leaves it as it is unless the object exists.
func (r *managedResource[M]) read(ctx context.Context, state *tfsdk.State, remembered memory, diags *diag.Diagnostics) (location, lifecycle.Presence, error) {
	m := r.decodeModel(ctx, *state, diags)
	if diags.HasError() {
		return location{}, lifecycle.Present, nil
	}
	if err := r.reachable(m); err != nil {
		return location{}, lifecycle.Present, stillInState(baseOf(m), err)
	}
	at := r.locate(ctx, m, remembered)
	op := r.Session.Begin(ctx, diags, types.StringNull())
	at.tell(op)
	op.Lifecycle.Baseline.Load(remembered.Respellings)
	importing := baseOf(m).Imported()
	presence, err := r.Refresh(ctx, op, m)
	if err != nil || !presence.Exists() {
		return at, presence, cmp.Or(err, at.err)
	}
	refreshed := *state
	// Most refreshes change nothing, and to decode again costs far less than to encode.
	changed := !reflect.DeepEqual(m, r.decodeModel(ctx, *state, diags))
	if changed {
		diags.Append(refreshed.Set(ctx, m)...)
	}
	if importing && remembered.MovedFrom != nil {
		err = r.refuseNamesake(*remembered.MovedFrom, m, refreshed.Raw)
	}
	if importing && err == nil {
		err = refuseImportedCredentials(state.Raw, refreshed.Raw)
	}
	if err == nil {
		if changed {
			state.Raw = HideCredentials(state.Raw, refreshed.Raw, diags)
		}
		state.Raw = r.withID(state.Raw)
		moving := !tfschema.AttributesOf(state.Raw)["inherited_from"].IsNull()
		at.owners = op.warnOfOtherOwners(r.subject(state.Raw), remembered.Owners, importing || moving)
	}
	return at, presence, err
}

// stillInState adds the next step to the error about a connection that a resource in state needs.
func stillInState(b *Base, err error) error {
	if b.Imported() || errors.Is(err, clusters.ErrUnknown) {
		return err
	}
	return fmt.Errorf("%w\n\nIf you are removing this connection, remove its resources first, in a run of their own", err)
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
