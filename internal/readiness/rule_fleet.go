package readiness

import (
	"cmp"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func fleetRule(group, kind string, _ *kube.Object) rule {
	if group != "fleet.cattle.io" {
		return rule{}
	}
	switch kind {
	case "GitRepo":
		return rule{judge: judgeGitRepo, children: gitRepoChildren, alwaysCounts: true}
	case "Bundle":
		return rule{judge: judgeBundle, alwaysCounts: true}
	case "BundleDeployment":
		return rule{judge: judgeBundleDeployment, alwaysCounts: true}
	case "Cluster":
		return rule{judge: judgeFleetCluster, alwaysCounts: true}
	case "ClusterGroup":
		return rule{judge: judgeClusterGroup, alwaysCounts: true}
	}
	return rule{}
}

func judgeGitRepo(repo *kube.Object) Verdict {
	// Errors come first: observedGeneration stays behind when the Git job cannot be set up.
	// Stalled is not terminal here, because Fleet also sets it for one failed poll.
	if stalled, ok := firstWith(repo, isTrue, "Stalled"); ok {
		return stalled.verdict().FailAfter(ShortGrace)
	}
	if refused, ok := firstWith(repo, isFalse, "Accepted", "GitPolling"); ok {
		return refused.verdict().FailAfter(ShortGrace)
	}
	if verdict, stale := unobserved(repo); stale {
		return verdict
	}
	switch job, busy := kube.String(repo.Object, "status", "gitJobStatus"), conditionOf(repo, "Reconciling"); {
	case job == "Failed":
		return waitingf("its Git job failed").FailAfter(ShortGrace)
	case kube.String(repo.Object, "status", "commit") == "":
		return waitingf("has not fetched a commit yet")
	case job != "Current":
		return waitingf("its Git job is %s", cmp.Or(job, "not started"))
	case busy.status == isTrue:
		return busy.verdict()
	}
	return judgeFleetSummary(repo)
}

// gitRepoChildren checks each Bundle's commit, because a new commit can sit beside the previous Ready.
func gitRepoChildren(w *walk, repo *Node) {
	selector := labels.Set{"fleet.cattle.io/repo-name": repo.Ref.Name}
	bundles, ok := w.list(repo, kube.Query{
		Type: kube.Type{APIVersion: repo.Ref.APIVersion, Kind: "Bundle"}, Namespace: repo.Ref.Namespace, Labels: selector.String(),
	})
	if ok && len(bundles) == 0 && repo.State == Ready {
		repo.Verdict = waitingf("has no Bundles yet")
	}
	commit := kube.String(repo.Object.Object, "status", "commit")
	for _, bundle := range bundles {
		node := w.attach(repo, clusters.RefOf(repo.Ref.Cluster, bundle), bundle, required)
		if built := bundle.GetLabels()["fleet.cattle.io/commit"]; node != nil && built != commit {
			node.Verdict = waitingf("is at commit %.12s, not %.12s", built, commit)
		}
	}
}

func judgeBundle(bundle *kube.Object) Verdict {
	if verdict, stale := unobserved(bundle); stale {
		return verdict
	}
	return judgeFleetSummary(bundle)
}

// judgeFleetSummary counts, because Fleet's Ready=True only says that nothing is listed as unready.
func judgeFleetSummary(obj *kube.Object) Verdict {
	summary := kube.Map(obj.Object, "status", "summary")
	ready := conditionOf(obj, "Ready")
	have := kube.Int(summary, "ready")
	want := kube.Int(summary, "desiredReady")
	counted := waitingf("%d of %d deployments ready", have, want)
	counted.Message = ready.message
	switch {
	case kube.Int(summary, "errApplied") > 0:
		return counted.FailAfter(LongGrace)
	case want <= 0:
		return counted.
			WithHint("Nothing is deployed: check that its paths hold manifests and that its targets match a Cluster in the same namespace.")
	case have != want:
		return counted
	}
	return allTrue(obj, "Ready")
}

func judgeBundleDeployment(obj *kube.Object) Verdict {
	spec := kube.Map(obj.Object, "spec")
	status := kube.Map(obj.Object, "status")
	wanted := kube.String(spec, "deploymentID")
	message := cmp.Or(conditionOf(obj, "Deployed").message, conditionOf(obj, "Installed").message, conditionOf(obj, "Monitored").message,
		conditionOf(obj, "Ready").message)
	applied := wanted != "" && kube.String(status, "appliedDeploymentID") == wanted
	switch {
	case !applied && conditionOf(obj, "Deployed").is(isFalse):
		return Waiting("ErrApplied", message).FailAfter(LongGrace)
	case !applied:
		return Waiting("WaitApplied", message)
	case !kube.Bool(status, "ready"):
		return Waiting("NotReady", message)
	case wanted != kube.String(spec, "stagedDeploymentID"):
		return Waiting("OutOfSync", message)
	case !kube.Bool(status, "nonModified"):
		return Waiting("Modified", message)
	}
	return ReadyVerdict()
}

// FleetAgentSeen is the rule for "registered". A Cluster's Ready also sums up all its Bundles.
func FleetAgentSeen(cluster *kube.Object) Verdict {
	if failure, ok := firstWith(cluster, isFalse, "Imported", "Processed"); ok {
		return failure.verdict().FailAfter(LongGrace)
	}
	if kube.String(cluster.Object, "status", "agent", "lastSeen") == "" {
		return waitingf("its agent has not checked in").WithHint(
			"The cluster must run Pods and reach the Fleet manager, whose address is apiServerURL in Fleet's configuration.")
	}
	return ReadyVerdict()
}

func judgeFleetCluster(cluster *kube.Object) Verdict {
	if verdict := FleetAgentSeen(cluster); verdict.State != Ready {
		return verdict
	}
	return allTrue(cluster, "Ready")
}

func judgeClusterGroup(group *kube.Object) Verdict {
	total := kube.Int(group.Object, "status", "clusterCount")
	unready := kube.Int(group.Object, "status", "nonReadyClusterCount")
	if total <= 0 || unready != 0 {
		return waitingf("%d of %d clusters ready", total-unready, total)
	}
	return allTrue(group, "Ready")
}
