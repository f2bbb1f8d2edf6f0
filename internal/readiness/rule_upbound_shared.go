package readiness

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// judgeShared is for the kinds that Spaces copies from a group into the control planes that they select.
func judgeShared(obj *kube.Object) Verdict {
	if verdict, stale := staleStatus(obj); stale {
		return verdict
	}
	if failures := kube.Maps(obj.Object, "status", "failed"); len(failures) > 0 {
		verdict := waitingf("it has failed in control plane %s", kube.String(failures[0], "controlPlane"))
		for _, c := range kube.Maps(failures[0], "conditions") {
			verdict.Message = joinNonEmpty("; ", verdict.Message, kube.String(c, "message"))
		}
		return verdict.FailAfter(LongGrace)
	}
	if invalid, ok := firstWith(obj, isFalse, "Validated"); ok {
		return invalid.verdict().FailAfter(LongGrace)
	}
	if general := judgeCurrentConditions(obj); general.State != Ready && !general.noEvidence {
		return general
	}
	if len(provisionedPlanes(obj)) == 0 {
		return waitingf("it has reached no control plane").
			WithHint(`Check spec.controlPlaneSelector. If it has to exist before its control planes do, set wait_for = "none".`)
	}
	return ReadyVerdict()
}

// provisionedPlanes reads both forms of the list: a SharedTelemetryConfig has bare names.
func provisionedPlanes(obj *kube.Object) []string {
	entries, _ := kube.Value(obj.Object, "status", "provisioned").([]any)
	var names []string
	for _, entry := range entries {
		name, _ := entry.(string)
		fields, _ := entry.(kube.Fields)
		if name = cmp.Or(name, kube.String(fields, "controlPlane")); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// awaitSelectedPlanes is needed because the status leaves out a plane that Spaces has not come to yet.
func awaitSelectedPlanes(w *walk, shared *Node) {
	if shared.State != Ready {
		return
	}
	planes, _ := w.list(shared, kube.Query{Type: kinds.ControlPlane, Namespace: shared.Ref.Namespace})
	provisioned := provisionedPlanes(shared.Object)
	var missing []string
	for _, plane := range planes {
		if plane.GetDeletionTimestamp() == nil && selectsPlane(shared.Object, plane) && !slices.Contains(provisioned, plane.GetName()) {
			missing = append(missing, plane.GetName())
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		shared.Verdict = Waiting("it has not reached every control plane that it selects", strings.Join(kube.Capped(missing, maxSiblings), ", "))
	}
}

// selectsPlane follows Spaces: one of the names and one of the label selectors must match, and an empty list matches all.
func selectsPlane(shared, plane *kube.Object) bool {
	names := kube.Strings(shared.Object, "spec", "controlPlaneSelector", "names")
	selectors := kube.Maps(shared.Object, "spec", "controlPlaneSelector", "labelSelectors")
	matches := func(fields kube.Fields) bool {
		selector, err := kube.SelectorOf(fields)
		return err == nil && selector.Matches(labels.Set(plane.GetLabels()))
	}
	return (len(names) == 0 || slices.Contains(names, plane.GetName())) && (len(selectors) == 0 || slices.ContainsFunc(selectors, matches))
}
