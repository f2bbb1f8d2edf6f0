package argocd

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Unregister removes the Applications, then the cluster Secret, then the service account. In any
// other order Argo CD loses its way into the cluster, and orphans the workloads or hangs.
func (h Hub) Unregister(ctx context.Context, state Bootstrapped) error {
	found, err := h.ReadBootstrap(ctx, state)
	if err != nil {
		return err
	}
	deleteWorkloads := state.DeleteWorkloads && !h.planeIsGone(ctx, state.Cluster)
	ours := found.Secret != nil && !state.External
	if ours && !state.DeleteWorkloads {
		if err := h.checkRemoval(ctx, found.Secret); err != nil {
			return err
		}
	}
	if found.Application != nil && !state.ApplicationInGit {
		if err := h.DeleteApplication(ctx, found.Application, deleteWorkloads); err != nil {
			return err
		}
	}
	if ours && deleteWorkloads {
		if err := h.deleteGenerated(ctx, state, found.Secret); err != nil {
			return err
		}
	}
	if ours {
		if err := h.Delete(ctx, clusters.RefOf(clusters.ArgoCD, found.Secret), found.Secret.GetUID()); err != nil {
			return err
		}
	}
	h.Claims.ReleaseAll(state.claimant())
	if state.Inherited {
		return nil
	}
	return h.removeAccount(ctx, state.Bootstrap, nil)
}

// planeIsGone keeps a cascade from waiting for ever on workloads that went with their control plane.
func (h Hub) planeIsGone(ctx context.Context, cluster string) bool {
	id, err := clusters.ParsePlaneID(cluster)
	if err == nil {
		_, err = h.Clusters.Snapshot().Get(ctx, id.Ref())
	}
	return clusters.IsGone(err)
}

// checkRemoval guards the exceptions to a rule: an ApplicationSet spares the workloads of a cluster
// that Argo CD no longer knows. It still knows the hub, and a cluster that has a second Secret.
func (h Hub) checkRemoval(ctx context.Context, secret *kube.Object) error {
	others, err := h.currentLookalikes(ctx, kube.SecretValue(secret, "name"), ServerOf(secret), secret.GetName())
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return h.refuseWorkloadLoss(ctx, secret, others[0], "removing this registration while "+kube.RefOf(others[0]).String()+" remains")
	case ServerOf(secret) == readiness.InClusterServer:
		return h.refuseWorkloadLoss(ctx, secret, nil, "removing the hub's own registration")
	}
	return nil
}

// deleteGenerated takes the cluster out of each ApplicationSet's selection while it is still
// registered, which makes the set delete its Applications with their workloads.
func (h Hub) deleteGenerated(ctx context.Context, state Bootstrapped, secret *kube.Object) error {
	bare := secret.DeepCopy()
	bare.SetLabels(map[string]string{readiness.SecretTypeLabel: "cluster"})
	// Judged by the declared labels too, so that a second try waits for what the first one started.
	labelled := secret.DeepCopy()
	kube.SetMetadata(labelled, state.Labels, nil)
	doomed, err := h.doomed(ctx, labelled, bare)
	if err != nil || len(doomed) == 0 {
		return err
	}
	patch := kube.Fields{}
	for key := range secret.GetLabels() {
		if key != readiness.SecretTypeLabel {
			kube.Set(patch, nil, "metadata", "labels", key)
		}
	}
	if _, err := h.Patch(ctx, clusters.ArgoCD, secret, patch); err != nil {
		return err
	}
	return h.awaitGone(ctx, doomed)
}

func (h Hub) awaitGone(ctx context.Context, apps []*kube.Object) error {
	return h.UntilGone(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		return readiness.Group("The set of generated Applications", mapped(apps, func(app *kube.Object) *readiness.Node {
			return readiness.Gone(clusters.RefOf(clusters.ArgoCD, app), app.GetUID())(ctx, view)
		})...)
	})
}
