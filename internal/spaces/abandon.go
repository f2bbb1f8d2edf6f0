package spaces

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const abandonHint = "set abandon_managed_resources = true and apply"

// refuseToAbandon fails if a control plane holds Crossplane managed resources, whose cloud
// resources would outlive it with nothing to manage them. It waits for those that are being deleted.
func refuseToAbandon(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	resources, err := wouldAbandon(ctx, m, d)
	if err != nil || len(resources) == 0 {
		return err
	}
	// Wait only if each resource is being deleted or has an owner, as that owner may have just been deleted.
	if !slices.ContainsFunc(resources, func(obj *kube.Object) bool {
		return obj.GetDeletionTimestamp() == nil && len(obj.GetOwnerReferences()) == 0
	}) {
		id := idOf(d.Live)
		leaving := lifecycle.Leaving("The set of managed resources in "+id, id, resources)
		err := m.Waiter.UntilGone(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
			return leaving(ctx, view.InSpace(d.Cluster))
		})
		if !lifecycle.Stayed(err) {
			return err
		}
	}
	return stillHolds(resources)
}

// previewPlaneDeletion only warns of a refusal, because the same run may delete the managed resources first.
func previewPlaneDeletion(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	// A control plane's own resource is protected by default, and its type says what it is.
	if d.AnyKind {
		m.Warn("This plan deletes control plane "+idOf(d.Live),
			"Everything in it goes with it, and a replacement starts empty. To have such a plan refused, set deletion_protection = true.")
	}
	resources, err := wouldAbandon(ctx, m, d)
	if err == nil && len(resources) > 0 {
		err = stillHolds(resources)
	}
	if err != nil {
		m.Warn("The apply may refuse to delete control plane "+idOf(d.Live),
			fmt.Sprintf("Unless that changes before its turn comes, it is refused, because %v.", err))
	}
}

// wouldAbandon returns the managed resources that stand in the way of a deletion.
func wouldAbandon(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) ([]*kube.Object, error) {
	if d.AbandonManagedResources || !readiness.WasEverReady(d.Live) {
		return nil, nil
	}
	resources, err := managedResources(ctx, m.Clusters.Snapshot().InSpace(d.Cluster), idOf(d.Live))
	if err != nil {
		return nil, fmt.Errorf("it may hold managed resources, and that cannot be checked: %w. To delete it all the same, %s", err, abandonHint)
	}
	return resources, nil
}

func stillHolds(resources []*kube.Object) error {
	return fmt.Errorf("it still holds managed resources (%s), and deleting it would abandon what they manage. Delete them first, or %s",
		lifecycle.CountAndExamples(resources, func(obj *kube.Object) string { return kube.RefOf(obj).String() }), abandonHint)
}

func idOf(plane *kube.Object) string {
	return clusters.PlaneID{Group: plane.GetNamespace(), Name: plane.GetName()}.String()
}

// managedResources lists a cluster's managed resources, without those whose only management policy is Observe.
func managedResources(ctx context.Context, view clusters.View, cluster string) ([]*kube.Object, error) {
	store, err := view.Store(ctx, cluster)
	if err != nil {
		return nil, err
	}
	// An API that is silent has a server of its own, and Crossplane's kinds are all CRDs.
	catalog, err := store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var found []*kube.Object
	for _, listing := range catalog.List(ctx, store, catalog.InCategory("managed"), "") {
		if listing.Err != nil {
			return nil, listing.Err
		}
		found = append(found, listing.Objects...)
	}
	return slices.DeleteFunc(found, func(obj *kube.Object) bool {
		return slices.Equal(kube.Strings(obj.Object, "spec", "managementPolicies"), []string{"Observe"})
	}), nil
}
