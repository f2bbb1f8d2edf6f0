package fleet_test

import (
	"context"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestADestroyWaitsForANamespaceThatFleetDeletesAfterTheCluster(t *testing.T) {
	const goneAfter = 30 * time.Second
	for deletes, want := range map[bool]time.Duration{true: goneAfter, false: 5 * time.Second} {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			cluster := store.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: Cluster, metadata: {namespace: fleet, name: edge}, status: {namespace: own}}`)
			own := store.Put(`{apiVersion: v1, kind: Namespace, metadata: {name: own, finalizers: [example.com/held]}}`)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if deletes {
				time.AfterFunc(2*time.Second, func() {
					if err := store.Delete(ctx, kube.RefOf(own), own.GetUID()); err != nil {
						t.Error(err)
					}
				})
				time.AfterFunc(goneAfter, func() { store.Edit(kube.RefOf(own), "metadata: {finalizers: null}") })
			}
			start := time.Now()
			m := lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Reservations: &lifecycle.NameReservations{}}
			if err := fleet.DeleteCluster(ctx, m, clusters.Fleet, cluster); err != nil || time.Since(start) != want {
				t.Errorf("ended after %s with %v, want %s", time.Since(start), err, want)
			}
		})
	}
}
