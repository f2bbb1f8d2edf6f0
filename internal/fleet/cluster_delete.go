package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// cleanupTime is how long Fleet gets to start deleting a Cluster's namespace. Up to 0.13 it does so after the Cluster has gone.
const cleanupTime = 5 * time.Second

// DeleteCluster also waits for the Cluster's own namespace on the manager, which outlasts it. A new Cluster of the same
// name gets the same namespace, and Fleet does not make that again if it goes after the new Cluster has come.
func DeleteCluster(ctx context.Context, m lifecycle.Manager, manager string, live *kube.Object) error {
	name := kube.String(live.Object, "status", "namespace")
	if err := m.Delete(ctx, manager, live); err != nil || name == "" {
		return err
	}
	const advice = "Until that namespace is gone, a new Cluster of the same name may never register"
	ref := clusters.Ref{Cluster: manager, Ref: kube.Namespace.Named("", name)}
	namespace, err := readAfterCleanup(ctx, m, ref)
	switch {
	case kube.Classify(err) == kube.Forbidden:
		m.Warn(fmt.Sprintf("Could not wait for the namespace of %s", kube.RefOf(live)),
			fmt.Sprintf("The provider may not read %s. %s. Allow it to get namespaces on the Fleet manager.", ref, advice))
		return nil
	case err == nil && namespace != nil && namespace.GetDeletionTimestamp() != nil:
		err = m.Waiter.UntilGone(ctx, readiness.Gone(ref, namespace.GetUID()))
	}
	if err != nil {
		return fmt.Errorf("%w\n\n%s itself is deleted. %s", err, kube.RefOf(live), advice)
	}
	return nil
}

func readAfterCleanup(ctx context.Context, m lifecycle.Manager, ref clusters.Ref) (*kube.Object, error) {
	namespace, err := m.Read(ctx, ref, "")
	if err != nil || namespace == nil || namespace.GetDeletionTimestamp() != nil {
		return namespace, err
	}
	brief, cancel := context.WithTimeout(ctx, cleanupTime)
	defer cancel()
	_ = m.Waiter.UntilGone(brief, readiness.Gone(ref, namespace.GetUID())) // The next read shows the outcome.
	return m.Read(ctx, ref, "")
}

func deleteCluster(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	return DeleteCluster(ctx, m, d.Cluster, d.Live)
}
