package readiness

import (
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// readyConditions are the types by which operators say "ready", the most telling first.
var readyConditions = []string{"Ready", "Available", "Healthy", "Succeeded", "Complete"}

// restingReasons are those under which Progressing=True means that a rollout has finished.
var restingReasons = []string{"NewReplicaSetAvailable", "NewReplicationControllerAvailable", "Succeeded"}

// judgeConditions is the rule for a kind that we know nothing about.
func judgeConditions(obj *kube.Object) Verdict {
	if verdict, stale := staleStatus(obj); stale {
		return verdict
	}
	return judgeCurrentConditions(obj)
}

func judgeCurrentConditions(obj *kube.Object) Verdict {
	if stalled, ok := firstWith(obj, isTrue, "Stalled"); ok {
		return stalled.verdict().Terminal()
	}
	if trouble, ok := firstWith(obj, isTrue, "Degraded", "Failed", "Error"); ok {
		return trouble.verdict().FailAfter(LongGrace)
	}
	if unsynced, ok := firstWith(obj, isFalse, "Synced"); ok {
		return unsynced.verdict().FailAfter(LongGrace)
	}
	if busy := conditionOf(obj, "Reconciling"); busy.status == isTrue {
		return busy.verdict()
	}
	for _, kind := range readyConditions {
		c := conditionOf(obj, kind)
		if !c.present() {
			continue
		}
		if !c.is(isTrue) {
			return c.verdict()
		}
		// Only Ready speaks for the whole spec. Available stays true through a rollout.
		rollout := conditionOf(obj, "Progressing")
		if kind != "Ready" && rollout.status == isTrue && !slices.Contains(restingReasons, rollout.reason) {
			return rollout.verdict()
		}
		if kind != "Ready" && rollout.is(isFalse) && rollout.reason == "ProgressDeadlineExceeded" {
			return rollout.verdict().FailAfter(LongGrace)
		}
		return ReadyVerdict()
	}
	return noEvidenceVerdict(obj)
}

func noEvidenceVerdict(obj *kube.Object) Verdict {
	verdict := waitingf("no Ready condition").WithHint(
		`If this kind reports readiness in another way, say how with ready_when, such as: self.status.phase == "Running"`)
	if len(kube.Map(obj.Object, "status")) == 0 {
		verdict.Reason = "no status yet"
		verdict.Hint = "Check that its controller is running. " + verdict.Hint
	}
	verdict.noEvidence = true
	return verdict
}
