package readiness

import (
	"slices"
	"strconv"

	"github.com/idp-bridge/terraform-provider-idp/internal/healthcheck"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// customRule is for a kind outside our families. What its operator is known to report, or else Argo CD's
// health check for it, adds to the general rule.
func customRule(obj *kube.Object) rule {
	kind := obj.GroupVersionKind().GroupKind()
	judge := judgeConditions
	if evidence := operatorEvidence[kind.String()]; evidence != nil {
		judge = withEvidence(evidence)
	} else if script := healthcheck.For(kind); script != nil {
		judge = withHealthCheck(script)
	}
	if sign, known := operatorTroubles[kind.String()]; known {
		judge = unless(sign, judge)
	}
	if unreportedKinds.Has(kind) {
		judge = unlessRejected(judge)
	}
	return rule{judge: judge, yieldsToConditions: true}
}

// withHealthCheck asks a script only about a current status, because many call an untouched object Healthy.
func withHealthCheck(script *healthcheck.Script) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		if withoutEmpty(kube.Map(obj.Object, "status")) == nil {
			return noEvidenceVerdict(obj)
		}
		if verdict, stale := staleStatus(obj); stale && !observesHash(obj) {
			return verdict
		}
		if verdict, stale := staleConditions(obj); stale {
			return verdict
		}
		health, err := script.Run(obj.Object)
		if err == nil && health.Status == healthcheck.Progressing && conditionOf(obj, "Ready").is(isTrue) {
			// Some scripts take any False condition that is new to them, such as Stopped=False, for progress.
			if second, err := script.Run(withoutFalseConditions(obj).Object); err == nil && second.Status == healthcheck.Healthy {
				health = second
			}
		}
		if err != nil {
			return Waiting("Argo CD's health check for this kind failed", err.Error()).WithHint("Say what ready means for it with ready_when.")
		}
		return weighHealth(obj, health)
	}
}

// weighHealth lets the object's own conditions correct a script, which may be older than the operator.
func weighHealth(obj *kube.Object, health healthcheck.Health) Verdict {
	general := judgeCurrentConditions(obj)
	scripted := Waiting(string(health.Status)+" by Argo CD's health check", health.Message)
	ready, available := conditionOf(obj, "Ready"), conditionOf(obj, "Available")
	saysReady := general.State == Ready && ready.is(isTrue)
	scaledToZero := kube.Value(obj.Object, "spec", "replicas") == int64(0)
	conditionsDecide := ready.present() || (available.present() && available.status != isTrue && !scaledToZero)
	switch {
	case general.State == Failed:
		return general
	case health.Status == healthcheck.Degraded && ready.status == isFalse:
		// Many scripts call every Ready=False Degraded, even that of a cluster which takes twenty minutes to build.
		return general
	case health.Status == healthcheck.Degraded:
		return scripted.FailAfter(LongGrace).WithHint("If the check is wrong for this object, say what ready means with ready_when.")
	case health.Status == healthcheck.Healthy && general.Grace == 0 && !conditionsDecide:
		return ReadyVerdict()
	case health.Status != healthcheck.Progressing && health.Status != healthcheck.Suspended, general.Grace > 0:
		return general
	case health.Status == healthcheck.Suspended && (saysReady || acceptsSuspended(obj)):
		return ReadyVerdict()
	case health.Status == healthcheck.Suspended:
		return scripted.WithHint("Resume it. If it is meant to stay suspended, annotate it with " + acceptSuspendedAnnotation + `: "true".`)
	}
	return scripted
}

func withoutFalseConditions(obj *kube.Object) *kube.Object {
	obj = obj.DeepCopy()
	others := slices.DeleteFunc(kube.Maps(obj.Object, "status", "conditions"), func(c kube.Fields) bool { return c["status"] == isFalse })
	kube.SetList(obj.Object, others, "status", "conditions")
	return obj
}

// observesHash reports an observedGeneration that holds a digest of the spec, as some operators write it.
func observesHash(obj *kube.Object) bool {
	observed := kube.String(obj.Object, "status", "observedGeneration")
	_, err := strconv.ParseInt(observed, 10, 64)
	return observed != "" && err != nil
}

// staleConditions reports conditions that name generations, and none the current one. It takes all of them,
// because a condition that no longer changes may keep an old number.
func staleConditions(obj *kube.Object) (Verdict, bool) {
	var stamps []int64
	for _, fields := range kube.Maps(obj.Object, "status", "conditions") {
		if stamp := kube.Int(fields, "observedGeneration"); stamp != 0 {
			stamps = append(stamps, stamp)
		}
	}
	if len(stamps) == 0 || slices.Max(stamps) >= obj.GetGeneration() || judgeCurrentConditions(obj).State == Ready {
		return Verdict{}, false
	}
	return waitingf("its conditions are about generation %d, and the spec is at %d", slices.Max(stamps), obj.GetGeneration()), true
}
