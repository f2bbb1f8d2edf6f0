package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CheckKindServed returns what keeps a cluster from serving a kind: the kind or the cluster is missing, or
// the connection is wrong. A cluster that is merely slow or down gives no reason.
func (m Manager) CheckKindServed(ctx context.Context, cluster string, t kube.Type) error {
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), 3*time.Second)
	defer cancel()
	store, err := m.Clusters.Store(ctx, cluster)
	if err == nil {
		err = store.Serves(ctx, t)
	}
	inconclusive := []kube.Class{kube.Transient, kube.Forbidden, kube.Unsupported}
	if ctx.Err() != nil || errors.Is(err, clusters.ErrUnknown) || slices.Contains(inconclusive, kube.Classify(err)) {
		return nil
	}
	return err
}

// DryRun returns the server's objection to a change, if it has one. Whatever keeps us from asking,
// such as a missing namespace or an identity that may only read, is no objection.
//
// certain is false where replacing the object could meet it, as when a field is immutable.
func (m Manager) DryRun(ctx context.Context, change Change) (certain bool, objection error) {
	ctx = kube.WithSingleRetry(ctx)
	ref := change.Desired.Ref()
	if ref.Type == kube.Secret {
		return false, nil // A plan sends no credential anywhere, and without its values a Secret may be invalid.
	}
	store, err := m.Clusters.Store(ctx, ref.Cluster)
	if err != nil || !m.Clusters.Transport(ref.Cluster).Can(clusters.AnyKind) {
		return false, nil //nolint:nilerr // A cluster that cannot be asked has no objection.
	}
	var desired, prior, live *kube.Object
	if change.Prior == nil {
		desired = change.desiredFor(nil)
		kube.OnlyIfAbsent(desired)
	} else {
		if live, _ = m.Read(ctx, ref, change.Prior.UID); live == nil {
			return false, nil
		}
		var takesOthers bool
		if prior, takesOthers = m.priorFor(change, live); takesOthers {
			return false, nil // That write is a patch, and the dry run of an apply says nothing about it.
		}
		if desired, err = m.withOthersInLists(change, change.desiredFor(live), live, allManagedFields(live)); err != nil {
			return false, fmt.Errorf("%s: %w", ref, err)
		}
	}
	err = store.DryRun(ctx, desired)
	if live != nil && (len(displacedFields(err, desired, prior, live)) > 0 || change.patchesInstead(err)) {
		return false, nil // The write has a way round both.
	}
	if certain = kube.IsDenial(err) || kube.IsSchemaError(err); !certain && !kube.IsInvalid(err) {
		return false, nil
	}
	return certain || live == nil, fmt.Errorf("cluster %q would refuse %s: %w", ref.Cluster, ref, withWayRound(err))
}
