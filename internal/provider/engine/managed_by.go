package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// Values of managed_by.
const (
	ByTerraform = "terraform"
	ByGitOps    = "gitops"
)

// ManagedByAttribute is the managed_by argument.
func ManagedByAttribute() schema.Attribute {
	return tfschema.DefaultedEnum("Who writes the object. Switching to `gitops` commits its manifest, if the provider has a `gitops` block, and "+
		"waits until Argo CD or Fleet has applied it from Git. From then on Terraform only reads it and waits for it, and destroy leaves it. "+
		"Switching back takes it out of Git without a prune. See [Migration](../guides/migration.md).",
		ByTerraform, ByTerraform, ByGitOps)
}

// TrackedByAttribute is the output that names the GitOps tool that tracks an object.
func TrackedByAttribute(of string) schema.Attribute {
	return tfschema.ComputedString("The GitOps tool that tracks " + of + ", or null. It is `" + lifecycle.UnconfirmedTracker +
		"` if Argo CD has applied it with no tracking annotation, and the hub's Applications cannot be read.")
}

// InGit reports whether a managed_by argument leaves the object to a GitOps tool.
func InGit(managedBy types.String) bool { return managedBy.ValueString() == ByGitOps }

// PlanOwnership refuses a hand-over that the transport cannot make, and warns of an object with two
// owners. subject names the object, which must exist already.
func PlanOwnership(op *Operation, cluster, subject string, before, after, trackedBy types.String) error {
	switch {
	case InGit(after) && !InGit(before):
		return op.Clusters.Transport(cluster).Require(clusters.FieldOwnership, "Handing an object over, which edits its managedFields,")
	case InGit(before):
	case after.ValueString() == ByTerraform && trackedBy.ValueString() == lifecycle.UnconfirmedTracker:
		op.Diags.AddWarning(subject+" may have two owners", "Argo CD has applied it, and the provider could not read the hub's "+
			"Applications to see whether one still tracks it. A hand-over needs that proof, so first give the provider's argocd "+
			"connection the right to list Applications.")
	case after.ValueString() == ByTerraform && !trackedBy.IsNull():
		op.Diags.AddWarning(subject+" has two owners", fmt.Sprintf(
			"Both Terraform and %s write it, and where they differ each will undo the other. "+
				`Set managed_by = "gitops" to hand it over. To keep it in Terraform, do that and then set it back, `+
				"which takes it out of Git safely: if you only remove its file, a prune can delete it.", trackedBy.ValueString()))
	}
	return nil
}

// PlanRemoval says what a destroy will do to an object that Git has a part in. subject names the object.
func PlanRemoval(op *Operation, subject string, managedBy, trackedBy types.String) {
	switch {
	case InGit(managedBy):
		op.Diags.AddWarning("A destroy in this plan only forgets the object",
			subject+` has managed_by = "gitops", so it is removed from state and stays on its cluster.`)
	case !trackedBy.IsNull():
		op.Diags.AddWarning("This plan deletes an object that Git also has", fmt.Sprintf(
			`%s is tracked by %s, and state says that Terraform manages it. To keep it, set managed_by = "gitops" and apply that alone first.`,
			subject, trackedBy.ValueString()))
	}
}

// PlanFlip says what a change of managed_by would do, in Git and to the object.
func PlanFlip(ctx context.Context, op *Operation, planned lifecycle.Change) error {
	if planned.Prior != nil && planned.Prior.InGit && !planned.Desired.InGit {
		if err := PlanTakeBack(ctx, op, planned.Desired); err != nil {
			return err
		}
	}
	return op.Lifecycle.PlanFlips(ctx, planned)
}

// PlanTakeBack names the fields that taking an object back from Git will overwrite. State holds the
// configuration's values for an object in Git, so the plan's own diff cannot show them.
func PlanTakeBack(ctx context.Context, op *Operation, desired lifecycle.Managed) error {
	if op.Lifecycle.Carrier == nil {
		op.Lifecycle.Warn("Taking an object back waits until Git no longer has it", fmt.Sprintf("The apply first annotates %s so that no prune "+
			"deletes it. Remove it from Git after that, or beforehand if nothing prunes. With a gitops block the provider removes the file.\n\n%s",
			desired.Ref(), lifecycle.KeepFleetBundle))
	}
	desired.UID, desired.Protected = "", false // Git may have made the object again, and the write sees to its protection.
	found, err := op.Lifecycle.Refresh(ctx, desired)
	if err != nil || found.Drift == nil {
		return err
	}
	if fields := lifecycle.DifferingFields(desired.Declared.Object, found.Drift.Object); len(fields) > 0 {
		op.Lifecycle.Warn("Taking an object back overwrites what Git has changed",
			fmt.Sprintf("These fields of %s get the values in the configuration:\n\n  %s", desired.Ref(), strings.Join(fields, "\n  ")))
	}
	return nil
}

// WarnOfEditInGit is for an edit of an object that has been handed over.
func WarnOfEditInGit(op *Operation, subject string) {
	op.Diags.AddWarning("This edit will not reach "+subject,
		`With managed_by = "gitops" Terraform writes nothing, and only manifest changes. Make the edit in Git.`)
}
