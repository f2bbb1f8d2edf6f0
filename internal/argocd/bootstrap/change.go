package bootstrap

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// CheckChange refuses a change of labels or name that would delete workloads, unless that is allowed.
func (r Registrar) CheckChange(ctx context.Context, spec Spec, prior State) error {
	ref := r.managedSecret(prior).Ref()
	before, after := prior.Secret(ref.Ref), spec.Secret(ref.Ref)
	if spec.DeleteWorkloads || spec.External || prior.External || lifecycle.Equal(before, after) {
		return nil
	}
	live, err := r.lifecycle.Read(ctx, ref, "")
	if err != nil || live == nil {
		return err
	}
	return r.refuseWorkloadLoss(ctx, live, lifecycle.Preview(before, after, live), "this change to the registration")
}

// checkResumed is CheckChange for an unfinished create, which has no state but may have workloads.
func (r Registrar) checkResumed(ctx context.Context, spec Spec, left *kube.Object) error {
	if spec.DeleteWorkloads {
		return nil
	}
	return r.refuseWorkloadLoss(ctx, left, spec.Secret(kube.RefOf(left)), "this change to the unfinished registration")
}
