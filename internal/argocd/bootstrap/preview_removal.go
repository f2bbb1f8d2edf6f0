package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// WhyWorkloadsStay explains the Applications whose workloads Unregister cannot delete.
const WhyWorkloadsStay = "Their ApplicationSets select a cluster whatever its labels, have a policy that forbids deletion, or are hidden " +
	"from this account. Give those sets a selector that needs a label, or delete the workloads yourself."

// PreviewRemoval warns at plan of what Unregister would delete, leave behind or refuse. It never refuses itself,
// because the same apply may first remove the sets that are in the way.
func (r Registrar) PreviewRemoval(ctx context.Context, state State) {
	if state.External {
		return
	}
	ctx, cancel := lifecycle.ForPreview(ctx)
	defer cancel()
	if err := r.previewRemoval(ctx, state); err != nil {
		r.lifecycle.Warn("The apply may refuse to remove the registration of "+state.Name, "As things stand, "+err.Error()+".")
	}
}

func (r Registrar) previewRemoval(ctx context.Context, state State) error {
	secret, err := r.lifecycle.Find(ctx, r.managedSecret(state))
	if err != nil || secret == nil {
		return err
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	left, err := s.leftBehind(ctx, secret)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		r.lifecycle.Warn("Removing the registration of "+state.Name+" leaves Applications behind", fmt.Sprintf(
			"These do not depend on the registration, so they stay on the hub with no cluster to deploy to:\n\n%s\n\n"+
				"Take the cluster out of their sets. To have their workloads deleted, do that first.", r.hub.ListGenerated(left)))
	}
	if !state.DeleteWorkloads {
		return s.refuseRemoval(ctx, secret)
	}
	if r.planeIsGone(ctx, state) {
		return nil
	}
	plan, err := s.planDeselection(ctx, secret)
	if err != nil {
		return err
	}
	if len(plan.toDelete) > 0 {
		r.lifecycle.Warn("Removing the registration of "+state.Name+" deletes workloads", fmt.Sprintf(
			"Argo CD deletes these Applications and their workloads:\n\n%s\n\n"+
				`To keep them, set on_destroy = "keep_workloads", and apply that alone first.`, r.hub.ListGenerated(plan.toDelete)))
	}
	if len(plan.kept) > 0 {
		r.lifecycle.Warn("Some workloads will stay in cluster "+state.Cluster, fmt.Sprintf(
			"Argo CD cannot be made to delete those of:\n\n%s\n\n%s", r.hub.ListGenerated(plan.kept), WhyWorkloadsStay))
	}
	return nil
}

// leftBehind lists the generated Applications that are aimed at the cluster and outlive its registration.
func (s *survey) leftBehind(ctx context.Context, secret *kube.Object) ([]*kube.Object, error) {
	if argocd.ServerOf(secret) == kinds.InClusterServer {
		return nil, nil // Argo CD reaches the hub without a registration.
	}
	var left []*kube.Object
	for _, set := range s.sets {
		goes := argocd.Selects(set, secret) || argocd.OnlyFromClusters(set)
		if goes && !s.scope.NeverDeletes(set) {
			continue
		}
		apps, err := s.applications(ctx, set)
		if err != nil {
			return nil, err
		}
		left = append(left, slices.DeleteFunc(apps, func(app *kube.Object) bool { return !argocd.AimedAt(app, secret) })...)
	}
	return left, nil
}
