package readiness

import (
	"cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func olmRule(group, kind string, _ *kube.Object) rule {
	switch kind + "." + group {
	case "Subscription.operators.coreos.com":
		return rule{judge: judgeSubscription, children: subscriptionChildren, alwaysCounts: true, answered: choseAnotherCSV}
	case "ClusterServiceVersion.operators.coreos.com":
		return rule{judge: judgeCSV, alwaysCounts: true}
	case "InstallPlan.operators.coreos.com":
		return rule{judge: judgeInstallPlan}
	case "CatalogSource.operators.coreos.com":
		return rule{judge: judgeCatalogSource}
	case "OperatorGroup.operators.coreos.com":
		return rule{judge: exists}
	case "ClusterExtension.olm.operatorframework.io":
		return rule{judge: judgeClusterExtension, alwaysCounts: true}
	case "ClusterCatalog.olm.operatorframework.io":
		return rule{judge: judgeClusterCatalog, yieldsToConditions: true}
	}
	return rule{}
}

// judgeSubscription is not enough without the CSV, because installedCSV is set as soon as that CSV exists, in any phase.
func judgeSubscription(sub *kube.Object) Verdict {
	if failure, ok := firstWith(sub, isTrue, "InstallPlanFailed", "BundleUnpackFailed"); ok {
		return failure.verdict().Terminal()
	}
	if trouble, ok := firstWith(sub, isTrue, "ResolutionFailed"); ok {
		return trouble.verdict().FailAfter(LongGrace)
	}
	status := kube.Map(sub.Object, "status")
	installed := kube.String(status, "installedCSV")
	state := kube.String(status, "state")
	plan, planPending := firstWith(sub, isTrue, "InstallPlanPending")
	needsApproval := planPending && plan.reason == "RequiresApproval"
	// These two also linger on a Subscription that works.
	trouble, troubled := firstWith(sub, isTrue, "InstallPlanMissing", "CatalogSourcesUnhealthy")
	switch unpacking := conditionOf(sub, "BundleUnpacking"); {
	case state == "UpgradeFailed":
		return waitingf("state UpgradeFailed").FailAfter(LongGrace)
	case unpacking.is(isTrue):
		return unpacking.verdict() // Until the new bundle is unpacked, currentCSV still names the old version.
	case installed != "" && needsApproval:
		return ReadyVerdict() // An upgrade on offer does not make the installed version unusable.
	case needsApproval:
		return plan.verdict().WithHint("Approve its InstallPlan by setting spec.approved to true.")
	case planPending:
		return plan.verdict()
	case installed != "" && installed == kube.String(status, "currentCSV"):
		return ReadyVerdict()
	case troubled:
		return trouble.verdict().FailAfter(LongGrace)
	}
	return waitingf("state %s", cmp.Or(state, "not set"))
}

// choseAnotherCSV is the only sign that OLM has followed a new channel. It also writes the status for other reasons,
// such as the health of a catalog.
func choseAnotherCSV(baseline, sub *kube.Object) bool {
	return kube.String(baseline.Object, "status", "currentCSV") != kube.String(sub.Object, "status", "currentCSV") ||
		kube.String(baseline.Object, "status", "installedCSV") != kube.String(sub.Object, "status", "installedCSV")
}

func subscriptionChildren(w *walk, sub *Node) {
	status := kube.Map(sub.Object.Object, "status")
	if name := kube.String(status, "installedCSV"); name != "" {
		csv := kube.Type{APIVersion: "operators.coreos.com/v1alpha1", Kind: "ClusterServiceVersion"}
		w.addChild(sub, clusters.Ref{Cluster: sub.Ref.Cluster, Ref: csv.Named(sub.Ref.Namespace, name)}, required)
	}
}

func judgeCSV(csv *kube.Object) Verdict {
	switch phase, reason := kube.String(csv.Object, "status", "phase"), kube.String(csv.Object, "status", "reason"); {
	case phase == "Succeeded":
		return ReadyVerdict()
	case phase == "Failed" && (reason == "InstallComponentFailedNoRetry" || reason == "InvalidInstallStrategy"):
		return inPhase(csv).Terminal()
	case phase == "Failed":
		return inPhase(csv).FailAfter(LongGrace) // OLM returns to Pending when the cause changes.
	}
	return inPhase(csv)
}

func judgeInstallPlan(plan *kube.Object) Verdict {
	switch kube.String(plan.Object, "status", "phase") {
	case "Complete":
		return ReadyVerdict()
	case "Failed":
		return inPhase(plan).Terminal()
	}
	return inPhase(plan)
}

func judgeCatalogSource(source *kube.Object) Verdict {
	if state := kube.String(source.Object, "status", "connectionState", "lastObservedState"); state != "READY" {
		return Waiting("connection "+cmp.Or(state, "not tried"), kube.String(source.Object, "status", "message"))
	}
	return ReadyVerdict()
}

func judgeClusterExtension(extension *kube.Object) Verdict {
	if verdict, busy := stillProgressing(extension); busy {
		return verdict
	}
	return allTrue(extension, "Installed")
}

func judgeClusterCatalog(catalog *kube.Object) Verdict {
	if verdict, busy := stillProgressing(catalog); busy {
		return verdict
	}
	if serving := conditionOf(catalog, "Serving"); serving.is(isFalse) && serving.reason == "UserSpecifiedUnavailable" {
		return ReadyVerdict() // Its spec turns it off.
	}
	return allTrue(catalog, "Serving")
}

// stillProgressing reads Progressing=True with reason Succeeded as the resting state.
func stillProgressing(obj *kube.Object) (Verdict, bool) {
	progress := conditionOf(obj, "Progressing")
	switch {
	case progress.is(isFalse):
		return progress.verdict().Terminal(), true
	case progress.is(isTrue) && progress.reason == "Retrying":
		return progress.verdict().FailAfter(LongGrace), true
	}
	return progress.verdict(), !progress.is(isTrue) || progress.reason != "Succeeded"
}
