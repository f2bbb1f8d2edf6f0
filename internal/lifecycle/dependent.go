package lifecycle

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Dependent is an object that exists only to serve another, such as the Secret with a GitRepo's
// password. State does not record it, so the object itself has to show whose it is.
type Dependent struct {
	Cluster string
	Desired *kube.Object
	// Ours reports whether we made the existing object. No other is ever changed or deleted.
	Ours func(live *kube.Object) bool
	// useExisting accepts, as it is, an object that someone else made. Otherwise that is an ExistsError.
	useExisting bool
}

// OwnedBy ties obj to owner with an owner reference, so that the garbage collector deletes it with owner.
func OwnedBy(cluster string, owner, obj *kube.Object) Dependent {
	obj.SetOwnerReferences([]metav1.OwnerReference{
		{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()},
	})
	// It goes by name and not by UID, because what an earlier owner of that name had may not be collected yet.
	return Dependent{Cluster: cluster, Desired: obj, Ours: func(live *kube.Object) bool {
		awaited, _ := markOf(live, awaitsOwner)
		return awaited == ownerName(owner) || slices.ContainsFunc(live.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.Kind == owner.GetKind() && ref.Name == owner.GetName()
		})
	}}
}

// Shared is an object that is created if it is missing. One that exists is used as it is, and never changed or deleted.
func Shared(cluster string, obj *kube.Object) Dependent {
	return Dependent{Cluster: cluster, Desired: obj, Ours: func(*kube.Object) bool { return false }, useExisting: true}
}

// WriteDependent creates or updates d.
func (m Manager) WriteDependent(ctx context.Context, d Dependent) error {
	change := Change{Desired: Managed{Cluster: d.Cluster, Declared: d.Desired}}
	return untilNoConflict(ctx, func() error {
		live, err := m.awaitWritable(ctx, change.Desired.Ref(), true)
		switch {
		case err != nil:
			return err
		case live == nil || d.Ours(live):
			_, err = m.send(ctx, change, d.Desired.DeepCopy(), live)
			return err
		case d.useExisting:
			return nil
		}
		return &ExistsError{Ref: change.Desired.Ref()}
	})
}

// RemoveDependent deletes d if we made it.
func (m Manager) RemoveDependent(ctx context.Context, d Dependent) error {
	live, err := m.Read(ctx, clusters.RefOf(d.Cluster, d.Desired), "")
	if clusters.IsPlaneDeleting(err) {
		return nil // It goes with the plane.
	}
	if err != nil || live == nil || !d.Ours(live) {
		return err
	}
	return m.Delete(ctx, d.Cluster, live)
}
