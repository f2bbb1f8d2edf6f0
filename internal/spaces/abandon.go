package spaces

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const abandonHint = "set abandon_managed_resources = true and apply"

// RefuseToAbandon fails if a control plane holds Crossplane managed resources, whose cloud
// resources would outlive it with nothing to manage them. It waits for those that are being deleted.
func RefuseToAbandon(ctx context.Context, m lifecycle.Manager, plane *kube.Object) error {
	if plane.GetDeletionTimestamp() != nil || !readiness.WasEverReady(plane) {
		return nil
	}
	id := clusters.PlaneID{Group: plane.GetNamespace(), Name: plane.GetName()}.String()
	resources, err := managedResources(ctx, m.Clusters, id)
	if err != nil {
		return fmt.Errorf("it may hold managed resources, and that cannot be checked: %w. To delete it all the same, %s", err, abandonHint)
	}
	if len(resources) == 0 {
		return nil
	}
	// Wait only if each resource is being deleted or has an owner, as that owner may have just been deleted.
	if !slices.ContainsFunc(resources, func(obj *kube.Object) bool {
		return obj.GetDeletionTimestamp() == nil && len(obj.GetOwnerReferences()) == 0
	}) {
		err := m.Waiter.UntilGone(ctx, allGone(id, resources))
		if failure, ended := errors.AsType[*readiness.NotReadyError](err); !ended || failure.Cause != nil {
			return err
		}
	}
	var examples []string
	for _, obj := range resources[:min(len(resources), 3)] {
		examples = append(examples, kube.RefOf(obj).String())
	}
	return fmt.Errorf(
		"it still holds managed resources (%d, such as %s), and deleting it would abandon what they manage. Delete them first, or %s",
		len(resources), strings.Join(examples, ", "), abandonHint)
}

func allGone(cluster string, objects []*kube.Object) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		nodes := make([]*readiness.Node, len(objects))
		for i, obj := range objects {
			nodes[i] = readiness.Gone(clusters.RefOf(cluster, obj), obj.GetUID())(ctx, view)
			if live := nodes[i].Object; nodes[i].State != readiness.Ready && live != nil && live.GetDeletionTimestamp() == nil {
				nodes[i].Verdict = nodes[i].FailAfter(readiness.ShortGrace)
			}
		}
		return readiness.Group("The set of managed resources in "+cluster, nodes...)
	}
}

// managedResources lists a cluster's managed resources, without those whose only management policy is Observe.
func managedResources(ctx context.Context, registry *clusters.Registry, cluster string) ([]*kube.Object, error) {
	store, err := registry.Store(ctx, cluster)
	if err != nil {
		return nil, err
	}
	kinds, err := store.TypesInCategory(ctx, "managed")
	if err != nil {
		return nil, err
	}
	found := make([][]*kube.Object, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8) // A provider family brings hundreds of kinds.
	for i, kind := range kinds {
		group.Go(func() (err error) {
			found[i], _, err = store.List(ctx, kube.Query{Type: kind})
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(slices.Concat(found...), func(obj *kube.Object) bool {
		return slices.Equal(kube.Strings(obj.Object, "spec", "managementPolicies"), []string{"Observe"})
	}), err
}
