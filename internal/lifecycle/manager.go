package lifecycle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Manager acts for one operation on one resource.
type Manager struct {
	Clusters *clusters.Registry
	Waiter   readiness.Waiter
	GitOps   GitOps
	Guards   Guards
	// Carrier is nil unless the provider has a gitops block.
	Carrier Carrier
	// Owner goes into the mark of an unfinished create.
	Owner string
	// Reservations is shared by all operations of one Terraform run.
	Reservations *NameReservations
	// Claims is shared in the same way.
	Claims *Claims
	// Baseline, if set, remembers what the server has made of the resource's writes.
	Baseline *Baseline
	// DeletedFirst are the objects that a planned removal deletes by itself, so that no preview warns of them.
	DeletedFirst []types.UID
	// SameServer is set when state shows that the connection still leads to the server that the objects were on.
	SameServer bool
	// OtherServer is set when state shows that it leads to another. Neither is set if state does not say.
	OtherServer bool
	// OnWarning, if set, hears of what the user should know but that is no failure.
	OnWarning func(summary, detail string)
}

// Warn tells the user of something that is no failure.
func (m Manager) Warn(summary, detail string) {
	if m.OnWarning != nil {
		m.OnWarning(summary, detail)
	}
}

// Read returns nil only on proof that the object with this UID is gone. An empty UID accepts any.
func (m Manager) Read(ctx context.Context, ref clusters.Ref, uid types.UID) (*kube.Object, error) {
	live, err := m.Clusters.Snapshot().Get(ctx, ref)
	switch {
	case clusters.IsGone(err), err == nil && uid != "" && live.GetUID() != uid:
		return nil, nil //nolint:nilnil // Absence is an answer.
	case err != nil:
		return nil, fmt.Errorf("reading %s in cluster %q: %w", ref, ref.Cluster, err)
	}
	return live, nil
}

// Await returns an object once it exists.
func (m Manager) Await(ctx context.Context, ref clusters.Ref) (*kube.Object, error) {
	result, err := m.Waiter.Until(ctx, readiness.CheckObject(ref, func(*kube.Object) readiness.Verdict { return readiness.ReadyVerdict() }))
	if err != nil {
		return nil, err
	}
	return result.Tree.Object, nil
}

// Patch merge-patches the very object that live was read from, and not a successor of that name.
func (m Manager) Patch(ctx context.Context, cluster string, live *kube.Object, patch kube.Fields) (*kube.Object, error) {
	store, err := m.Clusters.Store(ctx, cluster)
	if err != nil {
		return nil, err
	}
	kube.SetNonZero(patch, string(live.GetUID()), "metadata", "uid")
	patched, err := store.Patch(ctx, kube.RefOf(live), patch)
	if err != nil {
		return nil, fmt.Errorf("updating %s in cluster %q: %w", kube.RefOf(live), cluster, err)
	}
	return patched, nil
}

// Edit patches an object with what edit makes of its current content, and starts over if the object
// changes in between. An empty patch, or an object that is gone, is no error.
func (m Manager) Edit(ctx context.Context, ref clusters.Ref, uid types.UID, edit func(live *kube.Object) kube.Fields) error {
	_, err := m.edited(ctx, ref, uid, edit)
	return err
}

// edited is Edit, and returns the object as that has left it, or nil if it is gone.
func (m Manager) edited(
	ctx context.Context, ref clusters.Ref, uid types.UID, edit func(live *kube.Object) kube.Fields,
) (live *kube.Object, err error) {
	err = untilNoConflict(ctx, func() (err error) {
		if live, err = m.Read(ctx, ref, uid); err != nil || live == nil {
			return err
		}
		patch := edit(live)
		if len(patch) == 0 {
			return nil
		}
		kube.SetNonZero(patch, live.GetResourceVersion(), "metadata", "resourceVersion")
		live, err = m.Patch(ctx, ref.Cluster, live, patch)
		return err
	})
	return live, err
}

// Delete is the Deleter for a kind that needs nothing special. It never deletes a successor of the same name.
func (m Manager) Delete(ctx context.Context, cluster string, live *kube.Object) error {
	return m.DeleteAwaiting(ctx, cluster, live, readiness.Gone(clusters.RefOf(cluster, live), live.GetUID()))
}

// DeleteAwaiting is Delete for an object whose controller may need help to finish.
func (m Manager) DeleteAwaiting(ctx context.Context, cluster string, live *kube.Object, gone readiness.Check, nudges ...readiness.Nudge) error {
	ref, uid := clusters.RefOf(cluster, live), live.GetUID()
	store, err := m.Clusters.Store(ctx, ref.Cluster)
	// A second request would overrule what the first has chosen for the dependents, such as to orphan them.
	if err == nil && live.GetDeletionTimestamp() == nil {
		err = store.Delete(ctx, ref.Ref, uid)
	}
	// A conflict means that the name now belongs to another object. The wait confirms that.
	if err != nil && !clusters.IsGone(err) && !clusters.IsPlaneDeleting(err) && kube.Classify(err) != kube.Conflict {
		return fmt.Errorf("deleting %s in cluster %q: %w", ref, ref.Cluster, err)
	}
	m.FreeName(ref)
	return m.Waiter.UntilGone(ctx, gone, nudges...)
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
