package argocd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const cascadeFinalizer = "resources-finalizer.argocd.argoproj.io"

func isCascade(finalizer string) bool { return strings.HasPrefix(finalizer, cascadeFinalizer) }

// ApplicationDeleter deletes an Application, and its workloads only if asked.
func (h Hub) ApplicationDeleter(deleteWorkloads bool) lifecycle.Deleter {
	return func(ctx context.Context, cluster string, app *kube.Object) error {
		return h.deleteApplication(ctx, clusters.RefOf(cluster, app), app, deleteWorkloads)
	}
}

// deleteApplication first adds or removes the finalizer that tells Argo CD to delete the workloads.
func (h Hub) deleteApplication(ctx context.Context, ref clusters.Ref, app *kube.Object, deleteWorkloads bool) error {
	api, err := h.API(ctx)
	if err != nil {
		return err
	}
	if api != nil {
		if err := api.DeleteApplication(ctx, app, deleteWorkloads); err != nil {
			return fmt.Errorf("deleting %s: %w", ref, err)
		}
		h.Lifecycle.FreeName(ref)
		return h.Waiter.UntilGone(ctx, readiness.Gone(ref, app.GetUID()))
	}
	err = h.Lifecycle.Edit(ctx, ref, app.GetUID(), func(live *kube.Object) kube.Fields {
		patch := kube.Fields{}
		finalizers := live.GetFinalizers()
		switch cascades := slices.ContainsFunc(finalizers, isCascade); {
		case deleteWorkloads && !cascades && live.GetDeletionTimestamp() == nil:
			kube.Set(patch, append(finalizers, cascadeFinalizer), "metadata", "finalizers")
		case !deleteWorkloads && cascades:
			kube.Set(patch, slices.DeleteFunc(finalizers, isCascade), "metadata", "finalizers")
		}
		// A deletion waits for a running sync, which may be retrying without end.
		if deleteWorkloads && kube.String(live.Object, "status", "operationState", "phase") == "Running" {
			kube.Set(patch, "Terminating", "status", "operationState", "phase")
		}
		return patch
	})
	if err != nil {
		return err
	}
	return h.Lifecycle.Delete(ctx, ref.Cluster, app)
}

// ApplicationSetDeleter deletes an ApplicationSet and its Applications. Without deleteWorkloads, none of them
// takes a workload along or runs a delete hook. With it, they go as the set has them go.
func (h Hub) ApplicationSetDeleter(deleteWorkloads bool) lifecycle.Deleter {
	return func(ctx context.Context, _ string, set *kube.Object) error { return h.DeleteApplicationSet(ctx, set) }
}

// DeleteApplicationSet also waits for the garbage collector to take the set's Applications.
func (h Hub) DeleteApplicationSet(ctx context.Context, set *kube.Object) error {
	apps, err := h.Applications(ctx, h.Clusters.Snapshot())
	if err != nil {
		return err
	}
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) })
	if kube.Bool(set.Object, "spec", "syncPolicy", "preserveResourcesOnDeletion") {
		if i := slices.IndexFunc(apps, DeletesWorkloads); i >= 0 {
			return fmt.Errorf("its %s still has the finalizer that deletes workloads, although the set is to preserve them: "+
				"check that the ApplicationSet controller is running, and that the template names no finalizers", kube.RefOf(apps[i]))
		}
	}
	if err := h.Lifecycle.Delete(ctx, h.Cluster, set); err != nil {
		return err
	}
	return h.AwaitGone(ctx, apps)
}

// AwaitGone waits until each of the generated Applications has been deleted.
func (h Hub) AwaitGone(ctx context.Context, apps []*kube.Object) error {
	return h.Waiter.UntilGone(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		return readiness.Group("The set of generated Applications", kube.MapSlice(apps, func(app *kube.Object) *readiness.Node {
			return readiness.Gone(clusters.RefOf(h.Cluster, app), app.GetUID())(ctx, view)
		})...)
	})
}

// DeletesWorkloads reports whether deleting an Application would delete what it has deployed.
func DeletesWorkloads(app *kube.Object) bool {
	return slices.ContainsFunc(app.GetFinalizers(), isCascade)
}
