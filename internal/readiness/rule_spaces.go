package readiness

import (
	"cmp"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// firstStartGrace leaves it to the timeout to end a create. Spaces reports errors that heal while it provisions,
// and a Space's first plane takes about five minutes.
const firstStartGrace = time.Hour

func spacesRule(group, kind string, _ *kube.Object) rule {
	if group == "spaces.upbound.io" && kind == "ControlPlane" {
		return rule{judge: judgeControlPlane, children: controlPlaneChildren, alwaysCounts: true}
	}
	if group == "authorization.spaces.upbound.io" && kind == "ObjectRoleBinding" {
		return rule{judge: exists} // Its status has no fields.
	}
	return rule{}
}

// judgeControlPlane does not stop at Ready=True, which Spaces also shows beside a provisioning
// error, during a pause or a resume, and for the spec before the last update.
func judgeControlPlane(obj *kube.Object) Verdict {
	verdict := controlPlaneConditions(obj)
	if verdict.State != Ready {
		verdict.Message = cmp.Or(verdict.Message, kube.String(obj.Object, "status", "message"))
	}
	return verdict
}

func controlPlaneConditions(obj *kube.Object) Verdict {
	if len(kube.Map(obj.Object, "status")) == 0 {
		return waitingf("no status yet").WithHint("Check that the Spaces controller is running on the host cluster.")
	}
	restored := conditionOf(obj, "Restored")
	provisioned := conditionOf(obj, "ControlPlaneProvisioned")
	grace := LongGrace
	if kube.String(obj.Object, "status", "firstAvailableAt") == "" {
		grace = firstStartGrace
	}
	// Errors come first, as a Space that writes status.observedGeneration may hold it back until a generation has settled.
	switch synced := conditionOf(obj, "Synced"); {
	case restored.status == isFalse && restored.reason == "Failed":
		return restored.verdict().Terminal().
			WithHint("A restore cannot be repeated in place: delete this control plane, fix the backup and apply again.")
	case provisioned.is(isFalse) && provisioned.reason == "ProvisioningError":
		return provisioned.verdict().FailAfter(grace)
	case synced.is(isFalse):
		return synced.verdict().FailAfter(grace)
	}
	running := conditionOf(obj, "CrossplaneRunning")
	paused := PlaneIsPaused(obj)
	// Upbound does not say whether a paused plane stays Ready.
	if ready := conditionOf(obj, "Ready"); !ready.is(isTrue) && (!paused || !WasEverReady(obj)) {
		return ready.verdict()
	}
	if verdict, stale := staleStatus(obj); stale {
		return verdict
	}
	class, currentClass := kube.String(obj.Object, "spec", "class"), kube.String(obj.Object, "status", "class", "current")
	switch {
	case provisioned.present() && !provisioned.is(isTrue):
		return provisioned.verdict()
	case kube.Map(obj.Object, "spec", "restore") != nil && restored.status != isTrue:
		return restored.verdict()
	case paused && (!running.is(isFalse) || running.reason != "Paused"), !paused && running.present() && !running.is(isTrue):
		return running.verdict()
	case class != "" && currentClass != "" && class != currentClass:
		return waitingf("still has the class %q, not %q", currentClass, class)
	}
	return ReadyVerdict()
}

// PlaneIsPaused reports whether a ControlPlane's spec has Crossplane scaled to zero.
func PlaneIsPaused(plane *kube.Object) bool {
	return kube.String(plane.Object, "spec", "crossplane", "state") == "Paused"
}

// WasEverReady is false only for a control plane that is still being created.
func WasEverReady(plane *kube.Object) bool {
	ready := conditionOf(plane, "Ready")
	creating := !ready.present() || (ready.status != isTrue && (ready.reason == "Creating" || ready.reason == "RestorePending"))
	return !creating || kube.String(plane.Object, "status", "firstAvailableAt") != ""
}
