package engine

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// A stale kube context makes every object look deleted. So private state remembers each object's
// server, and an object that is missing from another server is not taken for gone without a word.

// elsewhere is a refresh that looked for the object on another server, and did not find it.
type elsewhere struct {
	Server   clusters.Address `json:"server"`
	Namesake bool             `json:"namesake,omitempty"`
}

// location compares the server in private state with the one that the connection leads to.
type location struct {
	cluster string
	// before is zero if state does not say. now is zero if the connection cannot be resolved.
	before, now clusters.Address
	// err is why now is zero. The next request may succeed all the same, and then its "not found" proves nothing.
	err error
	// owners goes to memory.Owners.
	owners []string
}

func (r *managedResource[M]) locate(ctx context.Context, m *M, remembered memory) location {
	cluster := r.Needs(m)[0]
	now, err := r.Session.Clusters.Address(ctx, cluster)
	if err != nil {
		err = fmt.Errorf("finding out which server cluster %q is: %w", cluster, err)
	}
	return location{cluster: cluster, before: remembered.Server, now: now, err: err, owners: []string{r.Session.Owner}}
}

func (l location) known() bool { return l.before != clusters.Address{} }

func (l location) same() bool { return l.known() && l.before == l.now }

func (l location) moved() bool { return l.known() && l.before != l.now }

// checkDestroy refuses a destroy on a server that could not be identified. What Git owns is forgotten on any server.
func (l location) checkDestroy(state tftypes.Value) error {
	if tfschema.AttributesOf(state)["managed_by"].Equal(tftypes.NewValue(tftypes.String, ByGitOps)) {
		return nil
	}
	return l.err
}

// tell passes the comparison on to the code that reads and writes the objects.
func (l location) tell(op *Operation) {
	op.Lifecycle.SameServer = l.same()
	op.Lifecycle.OtherServer = l.moved()
}

// remember records whose the objects are, and the current server if that is known.
func (l location) remember(m *memory) {
	m.Owners = l.owners
	if l.now != (clusters.Address{}) {
		m.Server = l.now
	}
}

func (l location) explain(subject string) string {
	if !l.known() {
		return fmt.Sprintf("The connection for cluster %q leads to %s, which does not have the %s that state knows.", l.cluster, l.now.URL, subject)
	}
	return fmt.Sprintf("The %s was last seen on %s. The connection for cluster %q now leads to %s.",
		subject, l.before.ComparedTo(l.now), l.cluster, l.now.ComparedTo(l.before))
}

const connectionMoved = "The connection leads to another server"

// noteElsewhere is for an object that is missing from a server other than its own. It stays in state, and the
// plan decides: a refresh must not fail, or a removed block could not take the resource out, and Terraform
// shows none of its warnings before a destroy.
func (r *managedResource[M]) noteElsewhere(at location, presence lifecycle.Presence, state tftypes.Value, diags *diag.Diagnostics) *elsewhere {
	found := &elsewhere{Server: at.now, Namesake: presence == lifecycle.Namesake}
	diags.AddWarning(connectionMoved, at.explain(r.subject(state))+" "+found.finding())
	return found
}

func (e elsewhere) finding() string {
	if e.Namesake {
		return "Another object has its name there."
	}
	return "It is not there."
}

// planElsewhere refuses the plan of an object that noteElsewhere has kept, if it is protected or has a namesake.
// A plan that lifts the protection may go ahead. For any other object it warns, and reports that the plan
// is to give the object up.
func (r *managedResource[M]) planElsewhere(
	ctx context.Context, req resource.ModifyPlanRequest, prior *M, remembered memory, diags *diag.Diagnostics,
) (givesUp bool) {
	if remembered.Elsewhere == nil {
		return false
	}
	at := r.locate(ctx, prior, remembered)
	protected := r.isProtected(req.State.Raw)
	lifted := !req.Plan.Raw.IsNull() && !r.isProtected(req.Plan.Raw)
	switch {
	case at.err != nil:
		diags.Append(r.failureTo("plan", req.State.Raw).Diagnostic(at.err))
	case at.now != remembered.Elsewhere.Server:
	case remembered.Elsewhere.Namesake || (protected && !lifted):
		diags.Append(r.elsewhereError(at, remembered.Elsewhere.Namesake, req.State.Raw))
	case !protected:
		diags.AddWarning("This plan gives up an object that is on another server", at.explain(r.subject(req.State.Raw))+
			" It is not there, so this run takes it for deleted.\n\n"+
			"If the connection is wrong, do not apply this plan: the object would stay on the old server with no state.")
		return true
	}
	return false
}

func (r *managedResource[M]) elsewhereError(at location, namesake bool, state tftypes.Value) diag.Diagnostic {
	wayOn := "If the old server is gone for good, take the resource out of state with:"
	if namesake {
		wayOn = "If you do mean that other object, take the resource out of state as follows, and then import it:"
	} else if r.isProtected(state) {
		wayOn = fmt.Sprintf("If the old server is gone for good, set %s = false and apply that alone, or take the resource out of state with:", r.ProtectedBy)
	}
	return diag.NewErrorDiagnostic("Refusing to go on: the "+r.subject(state)+" is on another server", paragraphs(
		at.explain(r.subject(state))+" "+elsewhere{Namesake: namesake}.finding(),
		"Point the connection back at the old server. "+wayOn,
		fmt.Sprintf("  removed {\n    from = %s.<name>\n    lifecycle { destroy = false }\n  }", r.typeName)))
}
