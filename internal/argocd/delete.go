package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	cascadeFinalizer = "resources-finalizer.argocd.argoproj.io"
	// pausedMark says that the skip-reconcile annotation is ours, and so is ours to remove.
	pausedMark = lifecycle.MarkPrefix + "paused-for-deletion"
)

func isCascade(finalizer string) bool { return strings.HasPrefix(finalizer, cascadeFinalizer) }

// isHook finds the finalizers that Argo CD adds by itself to an Application that has delete hooks, each of
// which has a "/cleanup" twin. The hooks run whether or not the deletion cascades.
func isHook(finalizer string) bool {
	name, _, _ := strings.Cut(finalizer, "/")
	return name == "pre-delete-finalizer.argocd.argoproj.io" || name == "post-delete-finalizer.argocd.argoproj.io"
}

func isDestructive(finalizer string) bool { return isCascade(finalizer) || isHook(finalizer) }

// Cascades reports whether Argo CD deletes what an Application has deployed when the Application goes.
func Cascades(app *kube.Object) bool { return slices.ContainsFunc(app.GetFinalizers(), isCascade) }

// RunsDeleteHooks reports whether deleting an Application starts hooks, such as a chart's uninstaller.
func RunsDeleteHooks(app *kube.Object) bool { return slices.ContainsFunc(app.GetFinalizers(), isHook) }

// DeletesWorkloads reports whether deleting an Application may delete what it has deployed, in either way.
func DeletesWorkloads(app *kube.Object) bool { return Cascades(app) || RunsDeleteHooks(app) }

// ApplicationDeleter deletes an Application. Only with deleteWorkloads do its workloads go and its delete hooks run.
func (h Hub) ApplicationDeleter(deleteWorkloads bool) lifecycle.Deleter {
	if deleteWorkloads {
		return h.deleteWithWorkloads
	}
	return h.deleteKeepingWorkloads
}

func (h Hub) deleteWithWorkloads(ctx context.Context, cluster string, app *kube.Object) error {
	ref := clusters.RefOf(cluster, app)
	if kube.Annotation(app, pausedMark) != "" {
		if err := h.resume(ctx, ref, app); err != nil {
			return err
		}
	}
	api, err := h.apiOf(ctx, cluster)
	if err != nil {
		return err
	}
	if api != nil {
		if err := api.DeleteApplication(ctx, app, true); err != nil {
			return fmt.Errorf("deleting %s: %w", ref, err)
		}
		h.Lifecycle.FreeName(ref)
		return h.Waiter.UntilGone(ctx, readiness.Gone(ref, app.GetUID()), h.helpDeletions())
	}
	err = h.Lifecycle.Edit(ctx, ref, app.GetUID(), func(live *kube.Object) kube.Fields {
		patch := endRunningSync(live)
		if !Cascades(live) && live.GetDeletionTimestamp() == nil {
			kube.Set(patch, append(live.GetFinalizers(), cascadeFinalizer), "metadata", "finalizers")
		}
		return patch
	})
	if err != nil {
		return err
	}
	return h.Lifecycle.DeleteAwaiting(ctx, cluster, app, readiness.Gone(ref, app.GetUID()), h.helpDeletions())
}

// endRunningSync is the patch that clears the way for a deletion, which waits for a sync that may be retrying without end.
func endRunningSync(app *kube.Object) kube.Fields {
	patch := kube.Fields{}
	if kube.String(app.Object, "status", "operationState", "phase") == "Running" {
		kube.Set(patch, "Terminating", "status", "operationState", "phase")
	}
	return patch
}

// helpDeletions is the Nudge of one wait for Argo CD to delete Applications with their workloads.
func (h Hub) helpDeletions() readiness.Nudge {
	repeater := h.Lifecycle.NewRepeater()
	return func(ctx context.Context, tree *readiness.Node) {
		h.endBlockingSyncs(ctx, tree)
		repeater.Nudge(ctx, tree)
	}
}

// endBlockingSyncs is the Nudge for a sync that runs although its Application has been deleted. Argo CD can
// start one just after the deletion, from a comparison that it began before.
func (h Hub) endBlockingSyncs(ctx context.Context, tree *readiness.Node) {
	for node := range tree.All() {
		app := node.Object
		if node.State == readiness.Ready || app == nil || app.GetDeletionTimestamp() == nil || len(endRunningSync(app)) == 0 {
			continue
		}
		if err := h.Lifecycle.Edit(ctx, node.Ref, app.GetUID(), endRunningSync); err != nil {
			node.Hint = fmt.Sprintf("The deletion waits for a running sync, so terminate that in Argo CD. The provider could not: %v", err)
		}
	}
}

func (h Hub) deleteKeepingWorkloads(ctx context.Context, cluster string, app *kube.Object) error {
	ref := clusters.RefOf(cluster, app)
	store, err := h.Clusters.Store(ctx, cluster)
	if err != nil {
		return err
	}
	// Argo CD's API removes the cascade finalizer itself, with no need for the right to update.
	if _, isAPI := store.(API); !isAPI || RunsDeleteHooks(app) {
		err = h.detach(ctx, ref, app)
	}
	if err == nil {
		err = store.Delete(ctx, ref.Ref, app.GetUID())
	}
	// A conflict on the delete means that the name now belongs to another object. The wait confirms that.
	if err != nil && !clusters.IsGone(err) && !clusters.IsPlaneDeleting(err) && kube.Classify(err) != kube.Conflict {
		resumeCtx, cancel := lifecycle.ForUndo(ctx)
		defer cancel()
		return errors.Join(fmt.Errorf("deleting %s in cluster %q: %w", ref, cluster, err), h.resume(resumeCtx, ref, app))
	}
	h.Lifecycle.FreeName(ref)
	return h.Waiter.UntilGone(ctx, readiness.Gone(ref, app.GetUID()), h.detachAgain)
}

// detach removes the finalizers by which an Application's deletion would reach its workloads. Argo CD puts
// those of hooks back at each refresh, so an Application that has them is paused in the same write.
func (h Hub) detach(ctx context.Context, ref clusters.Ref, app *kube.Object) error {
	err := h.Lifecycle.Edit(ctx, ref, app.GetUID(), func(live *kube.Object) kube.Fields {
		if !DeletesWorkloads(live) {
			return nil
		}
		patch := kube.Fields{}
		kube.Set(patch, slices.DeleteFunc(live.GetFinalizers(), isDestructive), "metadata", "finalizers")
		if RunsDeleteHooks(live) && kube.Annotation(live, kinds.SkipReconcileAnnotation) != "true" {
			kube.SetStringMap(patch, map[string]string{kinds.SkipReconcileAnnotation: "true", pausedMark: "true"}, "metadata", "annotations")
		}
		return patch
	})
	if err == nil || (saysInvalidDestination(err, app) && h.lostItsCluster(ctx, ref.Cluster, app)) {
		return nil
	}
	// The cause is given as text, so that a conflict here is not taken for one on the delete.
	return fmt.Errorf("the finalizers of %s have to go first, or Argo CD would delete its workloads or run its delete hooks: %s",
		ref, err.Error())
}

// saysInvalidDestination finds Argo CD's own word that it has no cluster for app. A list of clusters cannot prove
// that, as it leaves out those that the account may not read.
func saysInvalidDestination(err error, app *kube.Object) bool {
	return kube.Classify(err) == kube.Fatal && strings.Contains(err.Error(), "application destination spec for "+app.GetName()+" is invalid")
}

// lostItsCluster reports whether Argo CD's API has no cluster for an Application. The API then refuses every
// update of it, and the controller drops its finalizers without acting on them.
func (h Hub) lostItsCluster(ctx context.Context, cluster string, app *kube.Object) bool {
	if api, err := h.apiOf(ctx, cluster); err != nil || api == nil || AimedAt(app, ImplicitRegistration()) {
		return false
	}
	secrets, err := h.Registrations(ctx, h.Clusters.Snapshot())
	return err == nil && !slices.ContainsFunc(secrets, func(secret *kube.Object) bool { return AimedAt(app, secret) })
}

// detachAgain is the Nudge for a finalizer that comes back, as from a refresh that was under way at the pause.
func (h Hub) detachAgain(ctx context.Context, tree *readiness.Node) {
	for node := range tree.All() {
		if node.State == readiness.Ready || node.Object == nil || !DeletesWorkloads(node.Object) {
			continue
		}
		if err := h.detach(ctx, node.Ref, node.Object); err != nil {
			node.Supersede(readiness.Waiting("cannot be updated", err.Error()))
		}
	}
}

// resume undoes the pause of detach.
func (h Hub) resume(ctx context.Context, ref clusters.Ref, app *kube.Object) error {
	return h.Lifecycle.Edit(ctx, ref, app.GetUID(), func(live *kube.Object) kube.Fields {
		if kube.Annotation(live, pausedMark) == "" {
			return nil
		}
		annotations := kube.Fields{kinds.SkipReconcileAnnotation: nil, pausedMark: nil, kinds.RefreshAnnotation: kinds.NormalRefresh}
		return kube.Fields{"metadata": kube.Fields{"annotations": annotations}}
	})
}
