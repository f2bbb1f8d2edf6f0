package bootstrap

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Unregister removes the Applications, then the service account, then the cluster Secret. The Secret goes
// last because Argo CD needs it to delete workloads, and a second try needs it to find what is left.
//
// appsKept names the Applications whose workloads could not be deleted although state asks for that.
func (r Registrar) Unregister(ctx context.Context, state State) (appsKept []string, err error) {
	var secret *kube.Object
	if !state.External {
		var found lifecycle.Observation
		if state, found, err = r.refreshSecret(ctx, state); err != nil {
			return nil, err
		}
		secret = found.Live
	}
	if secret != nil && r.runHas(resumed(secret.GetName())) {
		return nil, nil // With create_before_destroy, the replacement has resumed this registration.
	}
	r.noteInRun(unregistering(state.SecretName))
	made, err := r.inventoryOf(ctx, state, secret)
	if err != nil {
		return nil, err
	}
	if secret != nil {
		if err := r.checkRemoval(ctx, state, secret); err != nil {
			return nil, err
		}
	}
	if err := r.checkReleasable(ctx, state.Spec, made.Accounts); err != nil {
		return nil, err
	}
	deleteWorkloads := state.DeleteWorkloads && !r.planeIsGone(ctx, state)
	if err := r.removeApplications(ctx, state, made, deleteWorkloads); err != nil {
		return nil, err
	}
	if secret != nil && deleteWorkloads {
		if appsKept, err = r.deleteGenerated(ctx, secret); err != nil {
			return nil, err
		}
	}
	if err := r.releaseAccounts(ctx, state.Spec, made.Accounts, nil, state.SecretName); err != nil {
		return nil, err
	}
	if secret != nil {
		if err := r.removeLeftoverSecrets(ctx, made, secret); err != nil {
			return nil, err
		}
		if err := r.lifecycle.Remove(ctx, r.managedSecret(state), r.lifecycle.Delete); err != nil {
			return nil, err
		}
	}
	r.lifecycle.Reservations.FreeAll(state.reservationHolder())
	return appsKept, nil
}

// planeIsGone keeps a cascade from waiting for ever on workloads that have gone, or are going, with their control plane.
func (r Registrar) planeIsGone(ctx context.Context, state State) bool {
	id, err := clusters.ParsePlaneID(state.Cluster)
	// The name of a standalone registration may only look like a plane's id.
	if _, atPlane := clusters.PlaneAt(state.RegisteredAt); err != nil || (r.Standalone(state.Spec) && !atPlane) {
		return false
	}
	plane, err := r.clusters.Snapshot().Get(ctx, id.Ref())
	return clusters.IsGone(err) || (err == nil && plane.GetDeletionTimestamp() != nil)
}

// checkRemoval refuses, before anything is deleted, a removal that would delete workloads that are to be kept,
// or deploy new ones.
func (r Registrar) checkRemoval(ctx context.Context, state State, secret *kube.Object) error {
	if state.DeleteWorkloads && r.planeIsGone(ctx, state) {
		return nil
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if state.DeleteWorkloads {
		_, err = s.planDeselection(ctx, secret)
		return err
	}
	return s.refuseRemoval(ctx, secret)
}

// refuseRemoval usually finds no loss, because Argo CD can no longer reach the cluster. But it can still reach
// the hub, a cluster that has a second Secret, and any other cluster that a set deploys to on this one's behalf.
func (s *survey) refuseRemoval(ctx context.Context, secret *kube.Object) error {
	others, err := s.hub.CurrentSameNameOrURL(ctx, kube.SecretValue(secret, "name"), argocd.ServerOf(secret), secret.GetName())
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return s.refuseLoss(ctx, secret, others[0], "removing this registration while "+kube.RefOf(others[0]).String()+" remains", noneSpared)
	case argocd.ServerOf(secret) == kinds.InClusterServer:
		return s.refuseLoss(ctx, secret, nil, "removing the hub's own registration", noneSpared)
	}
	return s.refuseLoss(ctx, secret, nil, "removing this registration", func(app *kube.Object) bool { return argocd.AimedAt(app, secret) })
}

// deleteGenerated makes ApplicationSets delete their Applications for the cluster, with the workloads.
func (r Registrar) deleteGenerated(ctx context.Context, secret *kube.Object) (appsKept []string, err error) {
	s, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := s.planDeselection(ctx, secret)
	if err != nil {
		return nil, err
	}
	if len(plan.labels) > 0 {
		if _, err := r.lifecycle.Patch(ctx, clusters.ArgoCD, secret, labelRemoval(plan.labels)); err != nil {
			return nil, err
		}
	}
	return kube.MapSlice(plan.kept, r.hub.NameOf), r.hub.AwaitGone(ctx, plan.toDelete)
}
