package tfcrossplane

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

// Terraform folds warnings that have one summary, so each summary here names its resource.

// printRemovedBlock attaches its warning to from, so that Terraform shows the line that has the address.
func (p *planner) printRemovedBlock() {
	address := p.Planned.FromAddress.ValueString()
	detail := `To take the resource over once this is applied, make one commit. Delete from, set control = "update", ` +
		"and replace the original resource's block with this one. Without its destroy = false, Terraform destroys the real resource.\n\n" +
		crossplane.RemovedBlock(address)
	if address == "" {
		detail += "\n\nCopy the address from the line above, without an instance key, or set from_address to have it filled in."
	}
	p.op.Diags.AddAttributeWarning(path.Root("from"), p.Planned.ref().String()+" is a rehearsal: Terraform still owns the resource", detail)
}

func (p *planner) announceTakeOver(ctx context.Context, r crossplane.Resource) {
	var seen kube.Fields
	if p.Prior != nil {
		// If the object cannot be read, the notice only says less. The apply proves it all again.
		if live, _ := p.op.Lifecycle.Read(kube.WithSingleRetry(ctx), p.Prior.located(), ""); live != nil {
			seen = crossplane.AtProvider(live)
		}
	}
	writes := r.TakeOverWrites(seen)
	if writes == "" {
		writes = "Taking over is not known to write anything."
	}
	p.op.Diags.AddWarning("Crossplane takes over "+r.String(), "The apply runs the proof, and lets Crossplane write only if it holds. "+
		"Check that this plan does not destroy the original resource: it needs a removed block with destroy = false.\n\n"+writes)
}

// planDestroy says what becomes of the cloud resource.
func planDestroy(ctx context.Context, op *engine.Operation, m *model) error {
	subject, name := m.ref().String(), m.ExternalName.ValueString()
	if m.control() == crossplane.Full {
		op.Diags.AddWarning("Destroying "+subject+" deletes the real resource", fmt.Sprintf(
			`Under control = "full", Crossplane deletes %q and all that it holds. To keep it, set control = "update" and apply that alone first.`, name))
		return nil
	}
	// The apply checks again, so an object that cannot be read is no reason to refuse.
	live, _ := op.Lifecycle.Read(kube.WithSingleRetry(ctx), m.located(), k8stypes.UID(m.UID.ValueString()))
	if live != nil {
		if err := crossplane.CheckDelete(m.control(), live); err != nil {
			return err
		}
	}
	op.Diags.AddWarning("Destroying "+subject+" leaves the real resource", fmt.Sprintf(
		"Under control = %q, only the object in the cluster is deleted. %q stays as it is.", m.control(), name))
	return nil
}

// warnOfLostSpec is for a refresh that finds the object gone or going, so that the only copy of its spec is about to be dropped.
func warnOfLostSpec(op *engine.Operation, m *model) {
	if m.Imported() || engine.InGit(m.ManagedBy) || len(m.record().Derived.ForProvider) == 0 {
		return
	}
	op.Diags.AddWarning(m.ref().String()+" has been deleted, and its spec leaves state",
		"If from is still set, the spec is derived again. Otherwise the next apply drops the only copy. "+m.howToKeepSpec())
}
