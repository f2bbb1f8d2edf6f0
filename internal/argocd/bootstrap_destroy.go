package argocd

import (
	"cmp"
	"context"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Unregister removes the Applications, then the service account, then the cluster Secret. Without its
// way into the cluster Argo CD would orphan the workloads or hang, and without the Secret a second
// try would find nothing left to do. spared names Applications whose workloads stay against the user's wish.
func (h Hub) Unregister(ctx context.Context, state Bootstrapped) (spared []string, err error) {
	found, err := h.ReadBootstrap(ctx, state)
	if err != nil {
		return nil, err
	}
	deleteWorkloads := state.DeleteWorkloads && !h.planeIsGone(ctx, state.Cluster)
	ours := found.Secret != nil && !state.External
	if ours && !state.DeleteWorkloads {
		err = h.checkRemoval(ctx, found.Secret)
	}
	if err == nil && found.Application != nil && !state.ApplicationInGit {
		err = h.DeleteApplication(ctx, found.Application, deleteWorkloads)
	}
	if err == nil && ours && deleteWorkloads {
		spared, err = h.deleteGenerated(ctx, found.Secret)
	}
	if err == nil && !state.Inherited {
		err = h.removeAccount(ctx, state.Bootstrap, nil)
	}
	if err == nil && ours {
		err = h.Delete(ctx, clusters.RefOf(clusters.ArgoCD, found.Secret), found.Secret.GetUID())
	}
	if err != nil {
		return nil, err
	}
	h.Reservations.FreeAll(state.reservationHolder())
	return spared, nil
}

// planeIsGone keeps a cascade from waiting for ever on workloads that went with their control plane.
func (h Hub) planeIsGone(ctx context.Context, cluster string) bool {
	id, err := clusters.ParsePlaneID(cluster)
	if err == nil {
		_, err = h.Clusters.Snapshot().Get(ctx, id.Ref())
	}
	return clusters.IsGone(err)
}

// checkRemoval guards the exceptions to a rule: an ApplicationSet spares the workloads in a cluster
// that Argo CD no longer knows. It still knows the hub, a cluster that has a second Secret, and
// wherever else a set deploys on this cluster's behalf.
func (h Hub) checkRemoval(ctx context.Context, secret *kube.Object) error {
	others, err := h.currentSameNameOrURL(ctx, kube.SecretValue(secret, "name"), ServerOf(secret), secret.GetName())
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return h.refuseWorkloadLoss(ctx, secret, others[0], "removing this registration while "+kube.RefOf(others[0]).String()+" remains")
	case ServerOf(secret) == kinds.InClusterServer:
		return h.refuseWorkloadLoss(ctx, secret, nil, "removing the hub's own registration")
	}
	doomed, err := h.appsToBeDeleted(ctx, secret, nil)
	return cmp.Or(err, workloadLoss(slices.DeleteFunc(doomed, func(app *kube.Object) bool { return AimedAt(app, secret) }), "removing this registration"))
}

// deleteGenerated takes the cluster out of each ApplicationSet's selection while it is still
// registered, which makes the set delete its Applications with their workloads.
func (h Hub) deleteGenerated(ctx context.Context, secret *kube.Object) (spared []string, err error) {
	view, bare := h.Clusters.Snapshot(), secret.DeepCopy()
	bare.SetLabels(map[string]string{kinds.SecretTypeLabel: "cluster"})
	// A second try finds the labels gone, and must still wait for what the first one started.
	stripped := len(secret.GetLabels()) == 1
	sets, err := h.Sets(ctx, view)
	if err != nil {
		return nil, err
	}
	var doomed []*kube.Object
	for _, set := range sets {
		if !mayDelete(set) || len(clusterGenerators(set)) == 0 || (!stripped && !Selects(set, secret)) {
			continue
		}
		apps, err := h.generated(ctx, view, set, secret)
		if err != nil {
			return nil, err
		}
		if apps = cascading(apps); Selects(set, bare) {
			spared = append(spared, mapSlice(apps, (*kube.Object).GetName)...)
		} else {
			doomed = append(doomed, apps...)
		}
	}
	if len(doomed) == 0 {
		return spared, nil
	}
	patch := kube.Fields{}
	for key := range secret.GetLabels() {
		if key != kinds.SecretTypeLabel {
			kube.Set(patch, nil, "metadata", "labels", key)
		}
	}
	if _, err := h.Patch(ctx, clusters.ArgoCD, secret, patch); err != nil {
		return nil, err
	}
	return spared, h.awaitGone(ctx, doomed)
}

func (h Hub) awaitGone(ctx context.Context, apps []*kube.Object) error {
	return h.UntilGone(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		return readiness.Group("The set of generated Applications", mapSlice(apps, func(app *kube.Object) *readiness.Node {
			return readiness.Gone(clusters.RefOf(clusters.ArgoCD, app), app.GetUID())(ctx, view)
		})...)
	})
}
