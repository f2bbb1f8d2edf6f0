package fleet

import (
	"context"
	"maps"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// retargetingTime is how long Fleet gets to aim Bundles at a Cluster that is new or has new labels. Nothing shows
// that it has done so if the Bundles stay the same.
const retargetingTime = 5 * time.Second

// Registered is the Check that a Cluster's agent has checked in. It does not require the Ready condition,
// which is false while any application on the cluster is broken.
func Registered(cluster *kube.Object) readiness.Check {
	return readiness.CheckObject(clusters.RefOf(clusters.Fleet, cluster), readiness.FleetAgentSeen)
}

// AwaitRegistered waits for the agent of a Cluster that has just been applied.
func AwaitRegistered(ctx context.Context, waiter readiness.Waiter, applied lifecycle.Applied) (readiness.Result, error) {
	// It allows for retargeting too, for the sake of a gate that follows.
	return allowForRetargeting(waiter, applied).Until(ctx, Registered(applied.Object))
}

func awaitCluster(ctx context.Context, m lifecycle.Manager, applied lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
	result, err := allowForRetargeting(m.Waiter, applied).Until(ctx, target.Check)
	if err != nil || applied.Before != nil || target.ReadyWhen != nil || hasBundles(result.Tree.Object) {
		return result, err
	}
	// A new Cluster is also Ready before its first Bundle has been aimed at it.
	m.Waiter.StableFor = max(m.Waiter.StableFor, retargetingTime)
	return m.Waiter.Until(ctx, target.Check)
}

func hasBundles(cluster *kube.Object) bool {
	return kube.Int(cluster.Object, "status", "summary", "desiredReady") > 0
}

func allowForRetargeting(waiter readiness.Waiter, applied lifecycle.Applied) readiness.Waiter {
	if applied.Before != nil && !maps.Equal(applied.Before.GetLabels(), applied.Object.GetLabels()) {
		waiter.StableFor = max(waiter.StableFor, retargetingTime)
	}
	return waiter
}

func awaitGitRepo(ctx context.Context, m lifecycle.Manager, applied lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
	pinned := func(repo *kube.Object) bool { return repo != nil && kube.String(repo.Object, "spec", "revision") != "" }
	if pinned(applied.Before) && !pinned(applied.Object) && target.ReadyWhen == nil {
		return m.Waiter.Until(ctx, readiness.AfterNextPoll(applied.Object, target.Check))
	}
	return m.Waiter.Until(ctx, target.Check)
}
