package engine

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (r objectResource[M, P]) plan(ctx context.Context, op *Operation, p *Planning[M]) error {
	planned := r.changeOf(op, p.Change, WriteHooks{})
	desired, prior := planned.Desired, planned.Prior
	if prior != nil {
		before, after := P(p.Prior).object(), P(p.Planned).object()
		if err := PlanOwnership(op, desired.Cluster, prior.Ref().String(), before.ManagedBy, after.ManagedBy, before.TrackedBy); err != nil {
			return err
		}
	}
	p.Outputs["manifest"] = types.StringUnknown()
	if !p.AllKnown(append([]string{"wait_for", "managed_by"}, r.NotInManifest...)...) {
		return nil
	}
	manifest, err := lifecycle.Manifest(desired.Declared)
	if err != nil {
		return err
	}
	p.Outputs["manifest"] = types.StringValue(manifest)
	if prior == nil && p.Connected {
		op.WarnIfUnserved(ctx, desired.Cluster, desired.Ref().Type)
	}
	if prior != nil && lifecycle.Equal(prior.Declared, desired.Declared) {
		return nil
	}
	if prior != nil && prior.InGit && desired.InGit {
		op.Diags.AddWarning("This edit will not reach "+desired.Ref().String(),
			`With managed_by = "gitops" Terraform writes nothing, and only manifest changes. Make the edit in Git.`)
	}
	// Terraform plans a replacement's create in a second call, which gets the dry run.
	if desired.InGit || !p.Connected || p.Replacing || p.ReplacedBy != "" || op.skipDryRun {
		return nil
	}
	return dryRun(ctx, op, planned)
}

func dryRun(ctx context.Context, op *Operation, planned lifecycle.Change) error {
	certain, objection := op.Lifecycle.DryRun(ctx, planned)
	switch {
	case objection == nil:
	case certain:
		return fmt.Errorf("%w.\n\nIf this run itself changes the CRD or the policy, set skip_dry_run = true in the provider block", objection)
	default:
		op.Diags.AddWarning("This update will fail unless the object is replaced", tfschema.Sentence(objection))
	}
	return nil
}
