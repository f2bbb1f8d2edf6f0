package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const (
	byTerraform = "terraform"
	byGitOps    = "gitops"
)

func managedByAttribute() schema.Attribute {
	return tfschema.DefaultedEnum("Who writes the object. Switching to `gitops` waits for proof that Argo CD or Fleet has taken it over. From then on Terraform only reads it and waits for it, and destroy leaves it.",
		byTerraform, byTerraform, byGitOps)
}

func trackedByAttribute(of string) schema.Attribute {
	return tfschema.ComputedString("The GitOps tool that has applied " + of + ", or null.")
}

func inGit(managedBy types.String) bool { return managedBy.ValueString() == byGitOps }

// planOwnership checks an object that exists. subject names it.
func planOwnership(op *operation, cluster, subject string, before, after, trackedBy types.String) error {
	switch {
	case inGit(after) && !inGit(before):
		return op.Clusters.Transport(cluster).Require(clusters.FieldOwnership, "Handing an object over, which edits its managedFields,")
	case after.ValueString() == byTerraform && !trackedBy.IsNull():
		op.Diags.AddWarning(subject+" has two owners", fmt.Sprintf(
			"Both Terraform and %s write it, and where they differ each will undo the other. "+
				`Set managed_by = "gitops" to hand it over, or remove it from Git without pruning it.`, trackedBy.ValueString()))
	}
	return nil
}
