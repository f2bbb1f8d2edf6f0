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
	known := !p.Undeclared && p.AllKnown(append([]string{"wait_for", "managed_by", "sensitive"}, r.NotInManifest...)...) &&
		(r.AnyKind || op.Clusters.NamespaceKnown(desired.Cluster))
	if prior != nil {
		if err := r.planExisting(op, p, planned, known); err != nil {
			return err
		}
	}
	if err := r.planManifest(p, desired, known && p.Known("deletion_protection")); err != nil || !known {
		return err
	}
	if !desired.InGit && !p.Recreates {
		if err := op.Lifecycle.Claim(desired.Ref(), false); err != nil {
			return err
		}
	}
	if prior == nil && p.Connected {
		op.WarnIfUnserved(ctx, desired.Cluster, desired.Ref().Type)
	}
	if p.Connected && !p.Replaces() {
		if err := PlanFlip(ctx, op, planned); err != nil {
			return err
		}
	}
	if prior != nil && lifecycle.Equal(prior.Declared, desired.Declared) {
		return nil
	}
	if prior != nil && prior.InGit && desired.InGit {
		WarnOfEditInGit(op, desired.Ref().String())
	}
	// Terraform plans a replacement's create in a second call, which gets the dry run.
	if desired.InGit || !p.Connected || p.Replaces() {
		return nil
	}
	// During the apply such a create follows at once, and the server's answer to it is that of a dry run.
	if prior == nil && r.Prepare == nil && op.session.claims.Applying() {
		return op.Lifecycle.PreviewUpdate(ctx, planned)
	}
	return PreviewWrite(ctx, op, planned)
}

// PreviewWrite asks the kind's guard and the server about a write. It may be called for several objects at once.
func PreviewWrite(ctx context.Context, op *Operation, planned lifecycle.Change) error {
	if err := op.Lifecycle.PreviewUpdate(ctx, planned); err != nil || op.session.SkipDryRun {
		return err
	}
	return dryRun(ctx, op, op.Lifecycle.AsKind(planned))
}

// planExisting plans what only an object in state has. known says whether the declared fields are.
func (objectResource[M, P]) planExisting(op *Operation, p *Planning[M], planned lifecycle.Change, known bool) error {
	before, after := P(p.Prior).object(), P(p.Planned).object()
	desired, prior := planned.Desired, *planned.Prior
	if p.Replaces() && desired.InGit && !prior.InGit && desired.Ref().Ref == prior.Ref().Ref {
		return fmt.Errorf(`this plan both replaces %s and hands it over, and the replacement would delete the object that Git is to keep. `+
			`Set managed_by = "gitops" and apply that alone, then make the other change`, prior.Ref())
	}
	if err := PlanOwnership(op, desired.Cluster, prior.Ref().String(), before.ManagedBy, after.ManagedBy, before.TrackedBy); err != nil {
		return err
	}
	if after.ManagedBy.Equal(before.ManagedBy) {
		p.Outputs["tracked_by"] = before.TrackedBy
	}
	switch {
	case before.Ref == nil || after.Ref == nil:
	case !known:
		p.specVersion = new(types.Int64Unknown())
	case !lifecycle.SameSpec(prior.Declared, desired.Declared):
		p.specVersion = new(types.Int64Value(before.Ref.SpecVersion.ValueInt64() + 1))
	}
	return nil
}

func (objectResource[M, P]) planManifest(p *Planning[M], desired lifecycle.Managed, known bool) error {
	manifest := types.StringUnknown()
	if known {
		text, err := desired.Manifest()
		if err != nil {
			return err
		}
		manifest = types.StringValue(text)
	}
	plain, sensitive := P(p.Planned).object().manifests(manifest)
	if !p.Known("sensitive") {
		plain, sensitive = types.StringUnknown(), types.StringUnknown()
	}
	p.Outputs["manifest"] = plain
	p.Outputs["sensitive_manifest"] = sensitive
	return nil
}

func dryRun(ctx context.Context, op *Operation, planned lifecycle.Change) error {
	certain, objection := op.Lifecycle.DryRun(ctx, planned)
	switch {
	case objection == nil:
	case certain:
		return fmt.Errorf("%w.\n\nIf this run itself changes the CRD or the policy, set skip_dry_run = true in the provider block", objection)
	default:
		op.Lifecycle.Warn("This update will fail unless the object is replaced", tfschema.Sentence(objection))
	}
	return nil
}
