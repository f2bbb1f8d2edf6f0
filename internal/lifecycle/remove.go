package lifecycle

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Deleter deletes an object in the way that its kind needs, and returns once it is gone.
type Deleter func(ctx context.Context, cluster string, live *kube.Object) error

// Remove deletes an object unless it is gone already or is no longer ours to delete.
func (m Manager) Remove(ctx context.Context, o Managed, deleteObject Deleter) error {
	return m.remove(ctx, o, deleteObject, m.awaitRemnants)
}

// RemoveFromState is Remove for an object that is to stay, and that letGo gives up. Its remnants are not waited for.
func (m Manager) RemoveFromState(ctx context.Context, o Managed, letGo Deleter) error {
	return m.remove(ctx, o, letGo, func(context.Context, Managed) error { return nil })
}

func (m Manager) remove(ctx context.Context, o Managed, deleteObject Deleter, ifGone func(context.Context, Managed) error) error {
	if o.InGit {
		return nil
	}
	live, err := m.Find(ctx, o)
	switch {
	case clusters.IsPlaneDeleting(err):
		return m.Waiter.UntilGone(ctx, readiness.Gone(o.Ref(), o.UID))
	case err != nil:
		return err
	case live == nil:
		return ifGone(ctx, o)
	case m.Reservations.wasAdopted(live.GetUID()):
		// With create_before_destroy, the replacement's create has resumed this very object.
		return nil
	case m.handedOver(ctx, o.Cluster, live):
		m.Warn("An object that Git manages was not deleted", fmt.Sprintf(
			"%s has been applied by %s, and Terraform owns none of its fields. It is removed from state only. To delete it, remove it from Git.",
			o.Ref(), m.TrackedBy(ctx, live)))
		return nil
	}
	if err = deleteObject(ctx, o.Cluster, live); err == nil {
		m.Baseline.forget(o)
	}
	return err
}

// handedOver goes by the object and not by state, which a run can fail to save after the hand-over.
func (m Manager) handedOver(ctx context.Context, cluster string, live *kube.Object) bool {
	return m.Clusters.Transport(cluster).Can(clusters.FieldOwnership) &&
		kube.FieldsOwnedBy(live, kube.FieldManager).Empty() && m.TrackedBy(ctx, live) != ""
}
