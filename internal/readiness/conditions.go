package readiness

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	isTrue  = "True"
	isFalse = "False"
)

type condition struct {
	kind, status, reason, message string
	since                         time.Time
	// stale is set when the condition names an older generation. Many controllers name none.
	stale bool
}

// conditionOf returns a condition with an empty status if the object has none of that type.
func conditionOf(obj *kube.Object, kind string) condition {
	return conditionIn(kube.Map(obj.Object, "status"), obj.GetGeneration(), kind)
}

// conditionIn is conditionOf for any part of a status that has conditions.
func conditionIn(report kube.Fields, generation int64, kind string) condition {
	found := condition{kind: kind}
	for _, fields := range kube.Maps(report, "conditions") {
		if kube.String(fields, "type") != kind {
			continue
		}
		stamp := kube.Int(fields, "observedGeneration")
		found.status, found.reason = kube.String(fields, "status"), kube.String(fields, "reason")
		found.message, found.since = kube.String(fields, "message"), timeOf(fields, "lastTransitionTime")
		found.stale = stamp != 0 && stamp < generation
	}
	return found
}

// is reports whether the condition has that status for the current spec.
func (c condition) is(status string) bool { return c.status == status && !c.stale }

func (c condition) present() bool { return c.status != "" }

// verdict is pending, in the condition's own words.
func (c condition) verdict() Verdict {
	switch {
	case !c.present():
		return waitingf("no %s condition yet", c.kind)
	case c.stale:
		return waitingf("%s=%s is about an older generation", c.kind, c.status)
	}
	reason := c.kind + "=" + c.status
	if c.reason != "" {
		reason += " (" + c.reason + ")"
	}
	return Verdict{Reason: reason, Message: c.message, Since: c.since}
}

// allTrue is ready when each of the named conditions is true for the current spec.
func allTrue(obj *kube.Object, kinds ...string) Verdict {
	for _, kind := range kinds {
		if c := conditionOf(obj, kind); !c.is(isTrue) {
			return c.verdict()
		}
	}
	return ReadyVerdict()
}

// firstWith returns the first of the named conditions that has that status for the current spec.
func firstWith(obj *kube.Object, status string, kinds ...string) (condition, bool) {
	for _, kind := range kinds {
		if c := conditionOf(obj, kind); c.is(status) {
			return c, true
		}
	}
	return condition{}, false
}

// staleStatus reports a status.observedGeneration that is present and is not the object's generation.
func staleStatus(obj *kube.Object) (Verdict, bool) {
	observed := kube.Value(obj.Object, "status", "observedGeneration")
	// Compared as text, because some controllers write the number as a string.
	if observed == nil || fmt.Sprint(observed) == strconv.FormatInt(obj.GetGeneration(), 10) {
		return Verdict{}, false
	}
	return waitingf("status is about generation %v, and the spec is at %d", observed, obj.GetGeneration()), true
}

// unobserved is staleStatus for controllers that always write observedGeneration.
func unobserved(obj *kube.Object) (Verdict, bool) {
	if kube.Value(obj.Object, "status", "observedGeneration") == nil {
		return waitingf("its controller has not seen it yet"), true
	}
	return staleStatus(obj)
}

// inPhase is the verdict for kinds that report progress in status.phase.
func inPhase(obj *kube.Object) Verdict {
	status := kube.Map(obj.Object, "status")
	reason := "phase " + cmp.Or(kube.String(status, "phase"), "not set")
	if detail := kube.String(status, "reason"); detail != "" {
		reason += " (" + detail + ")"
	}
	return Waiting(reason, kube.String(status, "message"))
}

func timeOf(fields kube.Fields, path ...string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, kube.String(fields, path...))
	return parsed
}
