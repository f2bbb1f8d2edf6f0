package acceptance

import (
	"context"
	"errors"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// removeLeftovers deletes what would go on costing later tests CPU time. Argo CD watches every kind
// in each registered cluster, and a plane can have an API server of its own.
func (w *world) removeLeftovers() {
	ctx := context.WithoutCancel(w.Context()) // A test's context ends before its clean-up.
	// The sets go first, or they would generate their Applications again.
	if err := errors.Join(
		w.removeOwn(ctx, platform.Hub, kube.Query{Type: kinds.ApplicationSet, Namespace: sandbox.ArgoCDNamespace}),
		w.removeOwn(ctx, platform.Hub, kube.Query{Type: kinds.Application, Namespace: sandbox.ArgoCDNamespace}),
		w.removeOwn(ctx, platform.Hub, kinds.ClusterSecrets(sandbox.ArgoCDNamespace)),
		w.removeOwn(ctx, platform.Host, kube.Query{Type: kinds.ControlPlane, Namespace: w.group}),
	); err != nil {
		w.Errorf("cleaning up: %v", err)
	}
}

// removeOwn deletes the objects that have the world's name in their own, in their namespace or in a registration's name.
func (w *world) removeOwn(ctx context.Context, cluster *sandbox.Cluster, query kube.Query) error {
	objects, _, err := cluster.List(ctx, query)
	if err != nil {
		return err
	}
	for _, obj := range objects {
		if !strings.Contains(obj.GetNamespace()+" "+obj.GetName()+" "+kube.SecretValue(obj, "name"), w.group) {
			continue
		}
		err := cluster.Edit(ctx, kube.RefOf(obj), `{metadata: {finalizers: null}}`)
		if err == nil {
			err = cluster.Remove(ctx, kube.RefOf(obj))
		}
		if err != nil && kube.Classify(err) != kube.Gone {
			return err
		}
	}
	return nil
}
