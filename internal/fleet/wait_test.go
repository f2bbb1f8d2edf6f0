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

func TestOnlyANewLabelWaitsForTheBundlesThatItBrings(t *testing.T) {
	for change, passes := range map[string]bool{"metadata: {labels: {tier: b}}": false, "metadata: {annotations: {tier: b}}": true} {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			before := store.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: Cluster, metadata: {namespace: fleet, name: edge},
				status: {agent: {lastSeen: now}, conditions: [{type: Ready, status: "True"}]}}`)
			ref := kube.RefOf(before)
			applied := lifecycle.Applied{Cluster: clusters.Fleet, Before: before, Object: store.Edit(ref, change)}
			time.AfterFunc(time.Second, func() { store.Edit(ref, `status: {conditions: [{type: Ready, status: "False"}]}`) })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			m := lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Guards: fleet.Guards()}
			if _, err := m.AwaitReady(ctx, applied, readiness.Target{}); (err == nil) != passes {
				t.Errorf("%s: got the error %v", change, err)
			}
		})
	}
}

func TestARemovedRevisionWaitsForThePollThatFindsTheBranch(t *testing.T) {
	const polledAfter = 9 * time.Second
	for spec, want := range map[string]time.Duration{"{revision: v1}": polledAfter, "{}": 0, "{revision: v1, pollingInterval: 1h}": 0} {
		kubetest.Run(t, func(t *testing.T) {
			const deployed = `observedGeneration: 1, summary: {ready: 1, desiredReady: 1}, conditions: [{type: Ready, status: "True"}]`
			polledNow := func() string { return `lastPollingTriggered: "` + time.Now().UTC().Format(time.RFC3339) + `"` }
			registry, store := clusterstest.New(t)
			store.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: Bundle, status: {` + deployed + `},
				metadata: {namespace: fleet, name: web, labels: {fleet.cattle.io/repo-name: web, fleet.cattle.io/commit: c}}}`)
			before := store.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {namespace: fleet, name: web},
				spec: ` + spec + `, status: {commit: c, gitJobStatus: Current, ` + polledNow() + `, ` + deployed + `}}`)
			ref := kube.RefOf(before)
			applied := lifecycle.Applied{Cluster: clusters.Fleet, Before: before, Object: store.Edit(ref, "spec: {revision: null, branch: main}")}
			store.Edit(ref, "status: {observedGeneration: 2}")
			time.AfterFunc(polledAfter, func() { store.Edit(ref, "status: {"+polledNow()+"}") })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			start := time.Now()
			m := lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Guards: fleet.Guards()}
			if _, err := m.AwaitReady(ctx, applied, readiness.Target{}); err != nil || time.Since(start) != want {
				t.Errorf("%s: ended after %s with %v, want %s", spec, time.Since(start), err, want)
			}
		})
	}
}

func TestANewClusterWithNoBundleWaitsBrieflyForOne(t *testing.T) {
	for next, passes := range map[string]bool{"status: {}": true, `status: {conditions: [{type: Ready, status: "False"}]}`: false} {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			cluster := store.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: Cluster, metadata: {namespace: fleet, name: edge},
				spec: {kubeConfigSecret: edge}, status: {agent: {lastSeen: now}, conditions: [{type: Ready, status: "True"}]}}`)
			time.AfterFunc(time.Second, func() { store.Edit(kube.RefOf(cluster), next) })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			m := lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Guards: fleet.Guards()}
			if _, err := m.AwaitReady(ctx, lifecycle.Applied{Cluster: clusters.Fleet, Object: cluster}, readiness.Target{}); (err == nil) != passes {
				t.Errorf("%s: got the error %v", next, err)
			}
		})
	}
}
