package crossplane

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// CheckDelete refuses to delete live under observe or update if its policies would delete the cloud resource.
func CheckDelete(control Control, live *kube.Object) error {
	if control == Full || !DeletesResource(live) {
		return nil
	}
	return problem("control", "Deleting this would delete the cloud resource",
		"%s has control = %q, but someone has set its managementPolicies to %q. "+
			"To keep the cloud resource, apply the configuration with this resource in it first, which restores the policies. "+
			`To delete the cloud resource too, apply control = "full" first.`, kube.RefOf(live), control, policiesOf(live))
}

// Delete deletes live if CheckDelete allows it, and before that any probe that a killed run has left.
func Delete(ctx context.Context, m lifecycle.Manager, cluster string, control Control, live *kube.Object) error {
	// A refusal cannot stop a deletion that has begun.
	if err := CheckDelete(control, live); err != nil && live.GetDeletionTimestamp() == nil {
		return err
	}
	if err := removeProbe(ctx, m, clusters.RefOf(cluster, live)); err != nil {
		return err
	}
	// Terraform replaces a tainted resource with no plan for its destroy, so nobody has been told of the loss.
	if lifecycle.IsUnfinishedCreate(live) && DeletesResource(live) && live.GetDeletionTimestamp() == nil {
		m.Warn(fmt.Sprintf("The cloud resource of %s is left in place", kube.RefOf(live)),
			"Its adoption never finished, so only the object in the cluster is deleted.")
		return Abandon(ctx, m, cluster, live)
	}
	return m.Delete(ctx, cluster, live)
}

// Abandon deletes live and leaves the cloud resource, whatever the policies: it lowers them to Observe first.
func Abandon(ctx context.Context, m lifecycle.Manager, cluster string, live *kube.Object) error {
	if DeletesResource(live) {
		patch := kube.Fields{}
		kube.SetList(patch, Observe.Policies(), "spec", "managementPolicies")
		lowered, err := m.Patch(ctx, cluster, live, patch)
		if err != nil {
			return err
		}
		if DeletesResource(lowered) {
			return fmt.Errorf("%s is left in place, because cluster %q keeps its managementPolicies at %q, and deleting it would delete the cloud resource: "+
				"exempt it from the webhook or admission policy that does that, then run again", kube.RefOf(live), cluster, policiesOf(lowered))
		}
	}
	return m.Delete(ctx, cluster, live)
}
