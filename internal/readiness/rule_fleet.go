package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func fleetRule(group, kind string, _ *kube.Object) rule {
	if group != "fleet.cattle.io" {
		return rule{}
	}
	switch kind {
	case "GitRepo":
		return rule{judge: judgeGitRepo, children: gitRepoChildren, alwaysCounts: true}
	case "HelmOp":
		return rule{judge: judgeHelmOp, children: helmOpChildren, alwaysCounts: true}
	case "Bundle":
		return rule{judge: judgeBundle, children: bundleChildren, alwaysCounts: true}
	case "BundleDeployment":
		return rule{judge: judgeBundleDeployment, children: excuseIfPaused, alwaysCounts: true}
	case "Cluster":
		return rule{judge: judgeFleetCluster, children: excuseClusterIfPaused, alwaysCounts: true}
	case "ClusterGroup":
		return rule{judge: judgeClusterGroup, alwaysCounts: true}
	}
	return rule{}
}

func judgeHelmOp(op *kube.Object) Verdict {
	if refused, ok := firstWith(op, isFalse, "Accepted", "Polled"); ok {
		return refused.verdict().FailAfter(ShortGrace)
	}
	return judgeFleetSummary(op)
}

func judgeBundle(bundle *kube.Object) Verdict {
	if verdict, stale := unobserved(bundle); stale {
		return verdict
	}
	return explainOwnership(judgeFleetSummary(bundle))
}

func desiredDeployments(obj *kube.Object) int64 {
	return kube.Int(obj.Object, "status", "summary", "desiredReady")
}

var nothingDeployed = waitingf("0 of 0 deployments ready").
	WithHint("Nothing is deployed: check that its paths hold manifests and that its targets match a Cluster in the same namespace.")

// judgeFleetSummary counts, because Fleet's Ready=True only says that nothing is listed as unready.
func judgeFleetSummary(obj *kube.Object) Verdict {
	summary := kube.Map(obj.Object, "status", "summary")
	have := kube.Int(summary, "ready")
	want := desiredDeployments(obj)
	counted := waitingf("%d of %d deployments ready", have, want)
	counted.Message = conditionOf(obj, "Ready").message
	switch {
	// Fleet counts an installation that Helm has refused as notReady, so only the message tells it from a slow one.
	case hasFailedDeployment(summary), have != want && strings.Contains(counted.Message, "not installed: "):
		return counted.FailAfter(LongGrace)
	case want <= 0:
		return counted.WithHint(nothingDeployed.Hint)
	case have != want:
		return counted
	}
	return allTrue(obj, "Ready")
}

// hasFailedDeployment goes by the entries that a summary lists, which may be only the first ten.
func hasFailedDeployment(summary kube.Fields) bool {
	unready := kube.Maps(summary, "nonReadyResources")
	isWaiting := func(entry kube.Fields) bool { return awaitsDependency(kube.String(entry, "message")) }
	hasError := func(entry kube.Fields) bool {
		return kube.String(entry, "bundleState") == "ErrApplied" && !isWaiting(entry)
	}
	return kube.Int(summary, "errApplied") > 0 && (len(unready) == 0 || slices.ContainsFunc(unready, hasError))
}

// awaitsDependency recognizes the wait for a Bundle in dependsOn, which Fleet reports as a failed deployment.
func awaitsDependency(message string) bool {
	return strings.Contains(message, "dependent bundle(s) are not ready")
}

// explainOwnership shortens the grace of Helm's refusal to install over an existing object, which needs a person.
func explainOwnership(verdict Verdict) Verdict {
	if verdict.Grace == 0 || !strings.Contains(verdict.Message, "invalid ownership metadata") {
		return verdict
	}
	return verdict.FailAfter(ShortGrace).WithHint("Helm does not install over an object that it did not make. " +
		"To let Fleet adopt it, set helm.takeOwnership: true in the folder's fleet.yaml, or in the spec of a HelmOp or a Bundle of your own.")
}

func judgeBundleDeployment(obj *kube.Object) Verdict {
	spec := kube.Map(obj.Object, "spec")
	status := kube.Map(obj.Object, "status")
	wanted := kube.String(spec, "deploymentID")
	message := cmp.Or(conditionOf(obj, "Deployed").message, conditionOf(obj, "Installed").message, conditionOf(obj, "Monitored").message,
		conditionOf(obj, "Ready").message)
	applied := wanted != "" && kube.String(status, "appliedDeploymentID") == wanted
	switch {
	case !applied && conditionOf(obj, "Deployed").is(isFalse) && !awaitsDependency(message):
		return explainOwnership(Waiting("ErrApplied", message).FailAfter(LongGrace))
	case !applied:
		return Waiting("WaitApplied", message)
	case !kube.Bool(status, "ready") && conditionOf(obj, "Installed").is(isFalse):
		return explainOwnership(Waiting("Installed=False", message).FailAfter(LongGrace))
	case !kube.Bool(status, "ready"):
		return Waiting("NotReady", message)
	case wanted != kube.String(spec, "stagedDeploymentID"):
		return Waiting("OutOfSync", message)
	case !kube.Bool(status, "nonModified"):
		return Waiting("Modified", message)
	}
	return ReadyVerdict()
}
