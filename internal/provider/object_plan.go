package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// notInManifest are the arguments that a manifest does not depend on.
var notInManifest = append([]string{
	"wait_for", "managed_by", "cluster", "sync_triggers", "min_applications", "credentials_version",
	"conditions", "ready_when", "failed_when", "outputs",
}, localArguments...)

func planObject[M any, P modelPointer[M]](ctx context.Context, op *operation, p *planning[M], writesProtection bool) error {
	prior, m, config := mappings[M, P](p.change)
	var previous *kube.Object
	if prior != nil {
		previous = prior.ToObject(op)
		before := prior.object()
		if err := planOwnership(op, m.ClusterName(), kube.RefOf(previous).String(), before.ManagedBy, m.object().ManagedBy, before.TrackedBy); err != nil {
			return err
		}
	}
	p.outputs["manifest"] = types.StringUnknown()
	if !knownExcept(p.arguments, notInManifest...) || (writesProtection && !known(p.arguments, "deletion_protection")) {
		return nil
	}
	desired := m.ToObject(op)
	manifest, err := lifecycle.Manifest(desired)
	p.outputs["manifest"] = types.StringValue(manifest)
	if prior == nil && p.connected {
		op.warnIfUnserved(ctx, m.ClusterName(), kube.RefOf(desired).Type)
	}
	unchanged := prior != nil && lifecycle.Equal(previous, desired)
	if prior != nil && !unchanged && inGit(prior.object().ManagedBy) && inGit(m.object().ManagedBy) {
		op.diags.AddWarning("This edit will not reach "+kube.RefOf(desired).String(),
			`With managed_by = "gitops" Terraform writes nothing, and only manifest changes. Make the edit in Git.`)
	}
	// Terraform plans a replacement's create in a second call, which gets the dry run.
	if err != nil || unchanged || !p.connected || p.replacing || p.replacedBy != "" || op.session.skipDryRun || inGit(m.object().ManagedBy) {
		return err
	}
	return dryRun(ctx, op, prior, m, config)
}

func dryRun(ctx context.Context, op *operation, prior, m, config mapping) error {
	hooks, err := m.prepare(ctx, op, prior, config)
	if err != nil {
		return nil //nolint:nilerr // The apply will tell of it, if it is still so.
	}
	certain, objection := op.DryRun(ctx, changeOf(op, prior, m, hooks))
	switch {
	case objection == nil:
	case certain:
		return fmt.Errorf("%w.\n\nIf this run itself changes the CRD or the policy, set skip_dry_run = true in the provider block", objection)
	default:
		op.diags.AddWarning("This update will fail unless the object is replaced", sentence(objection))
	}
	return nil
}
