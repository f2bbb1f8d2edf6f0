package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// cleanupTime is how long Fleet gets to start deleting a Cluster's namespace. Up to 0.13 it does so after the Cluster has gone.
const cleanupTime = 5 * time.Second

const namespaceAdvice = "Until that namespace is gone, a new Cluster of the same name may never register"

// DeleteCluster also waits for the Cluster's own namespace on the manager, which outlasts it. A new Cluster of the same
// name gets the same namespace, and Fleet does not make that again if it goes after the new Cluster has come.
func DeleteCluster(ctx context.Context, m lifecycle.Manager, manager string, live *kube.Object) error {
	name := kube.String(live.Object, "status", "namespace")
	if err := m.Delete(ctx, manager, live); err != nil || name == "" {
		return err
	}
	ref := clusters.Ref{Cluster: manager, Ref: kube.Namespace.Named("", name)}
	switch err := awaitCleanup(ctx, m, ref); {
	case kube.Classify(err) == kube.Forbidden:
		m.Warn(fmt.Sprintf("Could not wait for the namespace of %s", kube.RefOf(live)),
			fmt.Sprintf("The provider may not read %s. %s. Allow it to get namespaces on the Fleet manager.", ref, namespaceAdvice))
	case err != nil:
		return fmt.Errorf("%w\n\n%s itself is deleted. %s", err, kube.RefOf(live), namespaceAdvice)
	}
	return nil
}

// awaitPredecessor finishes the wait of a destroy that was cut short, or that someone else made. A create needs no
// right to read namespaces, and it is the destroy that warns of its lack.
func awaitPredecessor(ctx context.Context, m lifecycle.Manager, cluster clusters.Ref) error {
	err := awaitCleanup(ctx, m, clusters.Ref{Cluster: cluster.Cluster, Ref: kube.Namespace.Named("", ownNamespace(cluster.Ref))})
	if err == nil || kube.Classify(err) == kube.Forbidden {
		return nil
	}
	return fmt.Errorf("%w\n\nAn earlier %s may have left it behind. %s", err, cluster.Ref, namespaceAdvice)
}

// ownNamespace is the name that Fleet gives to a Cluster's namespace. Only a Cluster that exists has it in its status.
func ownNamespace(cluster kube.Ref) string {
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	key := fmt.Sprintf("%.100s", cluster.Namespace+"::"+cluster.Name)
	name := fmt.Sprintf("cluster-%s-%s-%.12s", cluster.Namespace, cluster.Name, digest(key))
	if len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	// A longer name is cut, and filled up with a digest of the whole.
	start := name[:57]
	if strings.HasSuffix(start, "-") || strings.HasSuffix(start, ".") {
		start = name[:56]
	}
	return (start + "-" + digest(name))[:validation.DNS1123LabelMaxLength]
}

// awaitCleanup returns once a Cluster's namespace is gone, or Fleet has shown that it keeps it.
func awaitCleanup(ctx context.Context, m lifecycle.Manager, ref clusters.Ref) error {
	namespace, err := readAfterCleanup(ctx, m, ref)
	if err != nil || namespace == nil || namespace.GetDeletionTimestamp() == nil {
		return err
	}
	return m.Waiter.UntilGone(ctx, readiness.Gone(ref, namespace.GetUID()))
}

func readAfterCleanup(ctx context.Context, m lifecycle.Manager, ref clusters.Ref) (*kube.Object, error) {
	namespace, err := m.Read(ctx, ref, "")
	if err != nil || namespace == nil || namespace.GetDeletionTimestamp() != nil {
		return namespace, err
	}
	brief, cancel := context.WithTimeout(ctx, cleanupTime)
	defer cancel()
	m.Waiter.Observe = nil // Its timeout is no failure, and must not be reported as one.

	_ = m.Waiter.UntilGone(brief, readiness.Gone(ref, namespace.GetUID())) // The next read shows the outcome.
	return m.Read(ctx, ref, "")
}

func deleteCluster(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	return DeleteCluster(ctx, m, d.Cluster, d.Live)
}
