package argocd

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// warnOfDroppedWorkloads tells at plan what the update of a set whose Applications cascade will delete.
func warnOfDroppedWorkloads(ctx context.Context, m lifecycle.Manager, u lifecycle.Update) {
	patched := mayAddFinalizers(u.Live) || mayAddFinalizers(u.Next)
	if !setCascades(u.Next) && !patched {
		return
	}
	remedy := "set preserve_resources_on_deletion = true, which in YAML is spec.syncPolicy.preserveResourcesOnDeletion"
	if !setCascades(u.Next) {
		remedy = "remove the finalizer " + cascadeFinalizer + " from the set's templatePatch and generators, and apply that edit alone first"
	}
	hub := hubOf(m, u.Cluster, u.Live)
	summary := "This change of ApplicationSet " + u.Live.GetName() + " may delete workloads"
	switch apps, err := hub.DroppedBy(ctx, u.Live, u.Next); {
	case err != nil:
		m.Warn(summary, fmt.Sprintf("The plan could not check: %v.", err))
	case len(apps) > 0:
		m.Warn(summary, fmt.Sprintf("If the set no longer generates them, Argo CD deletes these Applications and their workloads:\n\n%s\n\n"+
			"To keep them, %s.", hub.ListGenerated(apps), remedy))
	}
}

// detachDroppedApplications keeps a preserving set's promise for the Applications that an update drops. They may
// still have the finalizer from before the set preserved resources, and Argo CD would run their delete hooks.
func detachDroppedApplications(ctx context.Context, m lifecycle.Manager, u lifecycle.Update) error {
	if setCascades(u.Next) || mayAddFinalizers(u.Next) || !Preserves(u.Next) {
		return nil
	}
	hub := hubOf(m, u.Cluster, u.Live)
	apps, err := hub.DroppedBy(ctx, u.Live, u.Next)
	if kube.Classify(err) == kube.Forbidden && Preserves(u.Live) {
		m.Warn("The Applications of ApplicationSet "+u.Live.GetName()+" were not checked for delete hooks", fmt.Sprintf(
			"One that the set drops now runs its hooks. Let the provider's identity list and patch Applications. The check failed at %v.", err))
		return nil
	}
	if mayAddFinalizers(u.Live) {
		// Until this write the set would put their finalizer back. The plan has warned of them.
		apps = slices.DeleteFunc(apps, Cascades)
	}
	if err != nil || len(apps) == 0 {
		return err
	}
	return hub.DetachApplications(ctx, u.Cluster, u.Live, apps)
}

// resumeAfterUpdate ends the pause of detachDroppedApplications, whether or not the write has happened. The dropped
// Applications go first, as a resumed one gets the finalizers of its delete hooks back.
func resumeAfterUpdate(ctx context.Context, m lifecycle.Manager, set lifecycle.Applied) error {
	hub := hubOf(m, set.Cluster, set.Object)
	paused, err := hub.pausedApplications(ctx, set.Cluster, set.Object)
	if err != nil {
		return err
	}
	if len(paused) == 0 {
		return hub.stopPreservingPause(ctx, set.Cluster, set.Object)
	}
	staying, err := hub.awaitDropped(ctx, set)
	if err == nil {
		err = hub.resumeAll(ctx, set.Cluster, set.Object, staying)
	}
	if err != nil {
		return fmt.Errorf("these Applications were paused to keep their delete hooks from running, and may stay paused until the next apply:"+
			"\n\n%s\n\n%w", hub.ListGenerated(paused), err)
	}
	return nil
}

// awaitDropped waits until the paused Applications that a set no longer generates have gone, and returns the others.
// The controller deletes them before it answers the refresh that comes with each write.
func (h Hub) awaitDropped(ctx context.Context, set lifecycle.Applied) ([]*kube.Object, error) {
	waiter := h.Waiter
	waiter.StableFor = 0
	_, err := waiter.Until(ctx, readiness.CheckObject(set.Ref(), func(live *kube.Object) readiness.Verdict {
		switch {
		case live.GetGeneration() < set.Object.GetGeneration():
			return Refreshing // The read came from a cache that is behind the write.
		case !isRefreshing(live), !isRefreshing(set.Before) && keepsNames(set.Before, live):
			return readiness.ReadyVerdict()
		}
		// The built-in rule says why there is no answer yet, such as a set that fails to generate.
		if verdict := readiness.Judge(live); verdict.State != readiness.Ready {
			return verdict
		}
		return Refreshing
	}))
	if err != nil {
		return nil, err
	}
	paused, err := h.pausedApplications(ctx, set.Cluster, set.Object)
	stays := func(app *kube.Object) bool { return app.GetDeletionTimestamp() == nil }
	if dropped := slices.DeleteFunc(slices.Clone(paused), stays); err == nil && len(dropped) > 0 {
		err = h.awaitGone(ctx, set.Cluster, dropped, h.detachAgain)
	}
	return slices.DeleteFunc(paused, func(app *kube.Object) bool { return !stays(app) }), err
}

func isRefreshing(set *kube.Object) bool {
	return kube.Annotation(set, kinds.SetRefreshAnnotation) != ""
}

// DroppedBy lists the Applications that a set may delete with their workloads, or with delete hooks, once
// the live set has become next.
func (h Hub) DroppedBy(ctx context.Context, live, next *kube.Object) ([]*kube.Object, error) {
	if keepsNames(live, next) {
		return nil, nil
	}
	view := h.Clusters.Snapshot()
	apps, err := h.ApplicationsOf(ctx, view, live)
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !DeletesWorkloads(app) })
	if err != nil || len(apps) == 0 || h.SetScope(ctx).NeverDeletes(next) {
		return nil, err
	}
	secrets, err := h.Registrations(ctx, view)
	if kube.Classify(err) == kube.Forbidden || hasOtherSources(live) {
		return apps, nil // Without the clusters' labels, or with a generator of another kind, any of them may go.
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(secrets, func(secret *kube.Object) bool { return ServerOf(secret) == kinds.InClusterServer }) {
		secrets = append(secrets, ImplicitRegistration())
	}
	var dropped []*kube.Object
	for _, secret := range secrets {
		if MayDrop(Selection{Set: live, Secret: secret}, Selection{Set: next, Secret: secret}) {
			dropped = append(dropped, MadeFor(secret, live, apps)...)
		}
	}
	return slices.Compact(sortedByName(dropped)), nil
}
