package readiness

import (
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func fluxRule(group, kind string, obj *kube.Object) rule {
	switch {
	case !strings.HasSuffix(group, ".toolkit.fluxcd.io"):
		return rule{}
	case kind == "HelmRepository" && kube.String(obj.Object, "spec", "type") == "oci",
		(kind == "Alert" || kind == "Provider") && len(kube.Map(obj.Object, "status")) == 0:
		return rule{judge: exists} // No controller reconciles these.
	}
	return rule{judge: judgeFlux, alwaysCounts: true}
}

func judgeFlux(obj *kube.Object) Verdict {
	ready := conditionOf(obj, "Ready")
	busy := conditionOf(obj, "Reconciling")
	stalled, isStalled := firstWith(obj, isTrue, "Stalled")
	switch {
	case kube.Bool(obj.Object, "spec", "suspend"):
		return waitingf("suspended").Terminal().WithHint("Its status is frozen until spec.suspend is removed.")
	case isStalled:
		return stalled.verdict().Terminal()
	case ready.is(isFalse) && (ready.reason == "DependencyNotReady" || ready.reason == "Progressing"):
		return ready.verdict()
	case ready.is(isFalse):
		// Read before observedGeneration, which does not advance on a failure.
		return ready.verdict().FailAfter(LongGrace)
	case busy.status == isTrue:
		return busy.verdict()
	}
	if verdict, stale := staleStatus(obj); stale {
		return verdict
	}
	return allTrue(obj, "Ready")
}
