package lifecycle

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A companion is an object that exists only for another, such as the Secret with a GitRepo's
// password. An owner reference ties it to that object, so it needs no state and goes when its owner does.

// WriteCompanion creates or updates a companion of owner, in the same cluster and namespace.
func (m Manager) WriteCompanion(ctx context.Context, cluster string, owner, companion *kube.Object) error {
	companion.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}})
	defer m.FreeName(clusters.RefOf(cluster, companion))
	written, err := m.Write(ctx, Change{Cluster: cluster, Desired: companion, Ours: func(live *kube.Object) bool { return accompanies(live, owner) }})
	if err == nil {
		err = m.Finish(ctx, cluster, written)
	}
	return err
}

// RemoveCompanion deletes the object at ref if it is a companion of owner.
func (m Manager) RemoveCompanion(ctx context.Context, owner *kube.Object, ref clusters.Ref) error {
	live, err := m.Read(ctx, ref, "")
	if err != nil || live == nil || !accompanies(live, owner) {
		return err
	}
	return m.Delete(ctx, ref, live.GetUID())
}

// accompanies goes by name, as the garbage collector may not yet have taken a predecessor's companion.
func accompanies(obj, owner *kube.Object) bool {
	for _, ref := range obj.GetOwnerReferences() {
		if ref.Kind == owner.GetKind() && ref.Name == owner.GetName() {
			return true
		}
	}
	return false
}

// Differs reports whether the cluster lacks an object, or any of its fields. It is how a plan
// notices a change to values that state does not hold.
func (m Manager) Differs(ctx context.Context, cluster string, desired *kube.Object) (bool, error) {
	live, err := m.Read(ctx, clusters.RefOf(cluster, desired), "")
	if err != nil || live == nil {
		return err == nil, err
	}
	_, drifted := Observe(desired, live)
	return drifted, nil
}
