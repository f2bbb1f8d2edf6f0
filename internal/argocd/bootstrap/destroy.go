package bootstrap

import (
	"cmp"
	"context"
	"slices"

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
	if secret != nil && !state.DeleteWorkloads {
		if err := r.checkRemoval(ctx, secret); err != nil {
			return nil, err
		}
	}
	deleteWorkloads := state.DeleteWorkloads && !r.planeIsGone(ctx, state.Cluster)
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

// planeIsGone keeps a cascade from waiting for ever on workloads that went with their control plane.
func (r Registrar) planeIsGone(ctx context.Context, cluster string) bool {
	id, err := clusters.ParsePlaneID(cluster)
	if err == nil {
		_, err = r.clusters.Snapshot().Get(ctx, id.Ref())
	}
	return clusters.IsGone(err)
}

// checkRemoval refuses a removal that would delete workloads. Usually none are deleted, because Argo CD
// can no longer reach the cluster. But it can still reach the hub, a cluster that has a second Secret,
// and any other cluster that a set deploys to on this one's behalf.
func (r Registrar) checkRemoval(ctx context.Context, secret *kube.Object) error {
	others, err := r.hub.CurrentSameNameOrURL(ctx, kube.SecretValue(secret, "name"), argocd.ServerOf(secret), secret.GetName())
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return r.refuseWorkloadLoss(ctx, secret, others[0], "removing this registration while "+kube.RefOf(others[0]).String()+" remains")
	case argocd.ServerOf(secret) == kinds.InClusterServer:
		return r.refuseWorkloadLoss(ctx, secret, nil, "removing the hub's own registration")
	}
	toDelete, err := r.appsToBeDeleted(ctx, secret, nil)
	return cmp.Or(err, workloadLoss(slices.DeleteFunc(toDelete, func(app *kube.Object) bool { return argocd.AimedAt(app, secret) }),
		"removing this registration"))
}

// deleteGenerated takes the cluster out of each ApplicationSet's selection while it is still
// registered, which makes the set delete its Applications with their workloads.
func (r Registrar) deleteGenerated(ctx context.Context, secret *kube.Object) (appsKept []string, err error) {
	view := r.clusters.Snapshot()
	bare := secret.DeepCopy()
	bare.SetLabels(map[string]string{kinds.SecretTypeLabel: "cluster"})
	// A second try finds the labels gone, and must still wait for what the first one started.
	stripped := len(secret.GetLabels()) == 1
	sets, err := r.hub.Sets(ctx, view)
	if err != nil {
		return nil, err
	}
	var toDelete []*kube.Object
	for _, set := range sets {
		if !mayDelete(set) || len(argocd.ClusterGenerators(set)) == 0 || (!stripped && !argocd.Selects(set, secret)) {
			continue
		}
		apps, err := r.hub.Generated(ctx, view, set, secret)
		if err != nil {
			return nil, err
		}
		if apps = cascading(apps); argocd.Selects(set, bare) {
			appsKept = append(appsKept, kube.MapSlice(apps, (*kube.Object).GetName)...)
		} else {
			toDelete = append(toDelete, apps...)
		}
	}
	if len(toDelete) == 0 {
		return appsKept, nil
	}
	patch := kube.Fields{}
	for key := range secret.GetLabels() {
		if key != kinds.SecretTypeLabel {
			kube.Set(patch, nil, "metadata", "labels", key)
		}
	}
	if _, err := r.lifecycle.Patch(ctx, clusters.ArgoCD, secret, patch); err != nil {
		return nil, err
	}
	return appsKept, r.hub.AwaitGone(ctx, toDelete)
}
