package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// createInNamespace gives a missing namespace time to appear. Terraform does not tell a provider what else a run will
// create, so the grace starts again with each object that the run creates meanwhile. It repeats the create and does not
// watch the Namespace, which an identity that is confined to it may not read.
func (m Manager) createInNamespace(ctx context.Context, store kube.Store, desired *kube.Object) (*kube.Object, error) {
	grace := readiness.ShortGrace
	if m.Waiter.Grace != nil {
		grace = *m.Waiter.Grace
	}
	var backoff kube.Backoff
	started := time.Now()
	progress, lastProgress := m.Reservations.created.Load(), started
	for {
		created, err := create(ctx, store, desired)
		if err == nil {
			m.Reservations.created.Add(1)
		}
		missing, isMissing := errors.AsType[*NoNamespaceError](err)
		if !isMissing || grace == 0 {
			return created, err
		}
		if now := m.Reservations.created.Load(); now != progress {
			progress, lastProgress = now, time.Now()
		}
		if time.Since(lastProgress) >= grace || !backoff.Sleep(ctx) {
			missing.Err = fmt.Errorf("%w, after a wait of %s. If this configuration makes that namespace, add it to depends_on",
				missing.Err, time.Since(started).Round(time.Second))
			return nil, missing
		}
	}
}

// namespacedBuiltIns lists, by group, the common kinds of Kubernetes itself that need a namespace.
var namespacedBuiltIns = kube.KindsByGroup{
	"":                          "ConfigMap Endpoints LimitRange PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
	"apps":                      "DaemonSet Deployment ReplicaSet StatefulSet",
	"autoscaling":               "HorizontalPodAutoscaler",
	"batch":                     "CronJob Job",
	"networking.k8s.io":         "Ingress NetworkPolicy",
	"policy":                    "PodDisruptionBudget",
	"rbac.authorization.k8s.io": "Role RoleBinding",
}

var namespacedPlatformKinds = []kube.Type{
	kinds.Application, kinds.ApplicationSet, kinds.AppProject, kinds.ControlPlane, kinds.FleetCluster, kinds.GitRepo, kinds.ObjectRoleBinding,
}

// RequireNamespace refuses an object that has no namespace, if its kind is known to need one. It asks no cluster.
func RequireNamespace(ref kube.Ref) error {
	kind := ref.GroupKind()
	needsOne := namespacedBuiltIns.Has(kind) ||
		slices.ContainsFunc(namespacedPlatformKinds, func(t kube.Type) bool { return t.GroupKind() == kind })
	if needsOne && ref.Namespace == "" {
		return namespaceNeeded(ref)
	}
	return nil
}

// previewNamespace is RequireNamespace for any kind that the cluster serves. A cluster that cannot be asked has no objection.
func (m Manager) previewNamespace(ctx context.Context, change Change) error {
	ref := change.Desired.Ref()
	if ref.Namespace != "" || change.Prior != nil || !change.Desired.AnyKind {
		return nil
	}
	if err := RequireNamespace(ref.Ref); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), 3*time.Second)
	defer cancel()
	if _, err := m.Clusters.Snapshot().Get(ctx, ref); errors.Is(err, kube.ErrNamespaced) {
		return namespaceNeeded(ref.Ref)
	}
	return nil
}

func namespaceNeeded(ref kube.Ref) error {
	return fmt.Errorf("%s is a namespaced kind, and %q has no namespace: set metadata.namespace in the YAML, or the resource's "+
		"argument for it, which is default_namespace in idp_object and namespace in idp_objects", ref.Kind, ref.Name)
}
