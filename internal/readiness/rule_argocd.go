package readiness

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func argoCDRule(group, kind string, _ *kube.Object) rule {
	if group != "argoproj.io" {
		return rule{}
	}
	switch kind {
	case kinds.Application.Kind:
		return rule{judge: judgeApplication, children: applicationChildren, alwaysCounts: true}
	case kinds.ApplicationSet.Kind:
		return rule{judge: judgeApplicationSet, children: applicationSetChildren, alwaysCounts: true}
	case kinds.AppProject.Kind:
		return rule{judge: exists}
	}
	return rule{}
}

func notReconciled(controller, detail string) Verdict {
	return Waiting("Argo CD has not reconciled it", detail).WithHint(fmt.Sprintf(
		"Check that %s is running on the hub and serves this namespace, and read its log: the destination is not at fault yet.", controller))
}

func judgeApplication(app *kube.Object) Verdict {
	if verdict := judgeComparison(app); verdict.State != Ready {
		return verdict
	}
	if verdict, busy := judgeOperation(app); busy {
		return verdict
	}
	return judgeSyncAndHealth(app)
}

// Compared reports whether Argo CD has compared an Application's current spec, without error.
func Compared(app *kube.Object) bool { return judgeComparison(app).State == Ready }

// judgeComparison cannot use generations: an Application has no status subresource, so every
// status write raises its generation.
func judgeComparison(app *kube.Object) Verdict {
	const controller = "argocd-application-controller"
	if kube.Annotation(app, kinds.RefreshAnnotation) != "" {
		return notReconciled(controller, "a refresh is requested")
	}
	// An invalid spec is never compared, so errors come before the test of what was compared.
	for _, kind := range []string{"InvalidSpecError", "ComparisonError", "UnknownError"} {
		if c := conditionOf(app, kind); c.message != "" {
			return Verdict{Reason: kind, Message: c.message, Since: c.since}.FailAfter(ShortGrace)
		}
	}
	if !comparedToSpec(app) {
		return notReconciled(controller, "its status is not about the current spec")
	}
	return ReadyVerdict()
}

func comparedToSpec(app *kube.Object) bool {
	spec := kube.Map(app.Object, "spec")
	compared := kube.Map(app.Object, "status", "sync", "comparedTo")
	hydrated := spec["sourceHydrator"] != nil
	return len(compared) > 0 && (hydrated || sameSources(spec, compared)) &&
		equivalent(spec["destination"], compared["destination"]) &&
		equivalent(spec["ignoreDifferences"], compared["ignoreDifferences"])
}

func sameSources(spec, other kube.Fields) bool {
	if len(kube.Maps(spec, "sources")) > 0 {
		return equivalent(spec["sources"], other["sources"])
	}
	return equivalent(spec["source"], other["source"])
}

// equivalent treats empty and absent alike, as Argo CD's Go types do.
func equivalent(a, b any) bool { return reflect.DeepEqual(withoutEmpty(a), withoutEmpty(b)) }

func withoutEmpty(value any) any {
	switch typed := value.(type) {
	case kube.Fields:
		kept := kube.Fields{}
		for key, field := range typed {
			if field = withoutEmpty(field); field != nil {
				kept[key] = field
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, item := range typed {
			kept = append(kept, withoutEmpty(item))
		}
		if kept != nil {
			return kept
		}
	default:
		if value != nil && !reflect.ValueOf(value).IsZero() {
			return value
		}
	}
	return nil
}

func judgeOperation(app *kube.Object) (Verdict, bool) {
	state := kube.Map(app.Object, "status", "operationState")
	phase := kube.String(state, "phase")
	message := kube.String(state, "message")
	switch {
	case phase == "Running" || phase == "Terminating":
		verdict := Verdict{Reason: "sync " + phase, Message: message, Since: timeOf(state, "startedAt")}
		if kube.Int(state, "retryCount") > 0 {
			verdict = verdict.FailAfter(LongGrace)
		}
		return verdict, true
	case app.Object["operation"] != nil:
		return waitingf("a sync is requested"), true
	case SyncFailed(app):
		return Verdict{Reason: "sync " + phase, Message: message, Since: timeOf(state, "finishedAt")}.Terminal().
			WithHint("Argo CD will not try this revision again by itself: push a fix, or correct the cause and sync again."), true
	case timeOf(app.Object, "status", "reconciledAt").Before(timeOf(state, "finishedAt")):
		return waitingf("not compared since the last sync"), true
	}
	return Verdict{}, false
}

// SyncFailed reports whether the last sync failed and was for the current source and revision.
// The record of an older failure stays on an Application until the next sync.
func SyncFailed(app *kube.Object) bool {
	state := kube.Map(app.Object, "status", "operationState")
	sync := kube.Map(app.Object, "status", "sync")
	result := kube.Map(state, "syncResult")
	phase := kube.String(state, "phase")
	return (phase == "Failed" || phase == "Error") && sameSources(kube.Map(app.Object, "spec"), result) &&
		equivalent(result["revision"], sync["revision"]) && equivalent(result["revisions"], sync["revisions"])
}

func judgeSyncAndHealth(app *kube.Object) Verdict {
	status := kube.Map(app.Object, "status")
	automated := kube.Map(app.Object, "spec", "syncPolicy", "automated")
	sync, health := cmp.Or(kube.String(status, "sync", "status"), "Unknown"), cmp.Or(kube.String(status, "health", "status"), "Unknown")
	unhealthy := Verdict{Reason: health, Message: kube.String(status, "health", "message"), Since: timeOf(status, "health", "lastTransitionTime")}
	switch {
	case health == "Degraded":
		return unhealthy.FailAfter(LongGrace)
	case sync != "Synced":
		return outOfSync(sync, status, automated)
	case health != "Healthy":
		return unhealthy
	case len(kube.Maps(status, "resources")) == 0 && !kube.Bool(automated, "allowEmpty"):
		return Waiting("has no resources", "its source yields no manifests").FailAfter(ShortGrace).
			WithHint("Check the path, set recurse if the manifests are in subfolders, or set allow_empty if this is intended.")
	}
	return ReadyVerdict()
}

func outOfSync(sync string, status, automated kube.Fields) Verdict {
	var differing []string
	onlyPruning := true
	for _, resource := range kube.Maps(status, "resources") {
		if kube.String(resource, "status") == "OutOfSync" {
			differing = append(differing, trackedRef(resource).String())
			onlyPruning = onlyPruning && kube.Bool(resource, "requiresPruning")
		}
	}
	verdict := Waiting(sync, strings.Join(capped(differing, 3), ", "))
	switch {
	case automated == nil || automated["enabled"] == false:
		return verdict.WithHint("Automated sync is off, so someone has to start a sync.")
	case len(differing) > 0 && onlyPruning && !kube.Bool(automated, "prune"):
		return verdict.FailAfter(ShortGrace).WithHint("These objects are no longer in Git: delete them, or turn on prune.")
	}
	return verdict
}

func judgeApplicationSet(set *kube.Object) Verdict {
	// The refresh annotation stays when generation fails, so the error has to be read first.
	if failure, ok := firstWith(set, isTrue, "ErrorOccurred"); ok {
		return failure.verdict().FailAfter(ShortGrace)
	}
	if kube.Annotation(set, kinds.SetRefreshAnnotation) != "" || !conditionOf(set, "ResourcesUpToDate").present() {
		return notReconciled("argocd-applicationset-controller", "")
	}
	if rollout, ok := firstWith(set, isTrue, "RolloutProgressing"); ok {
		return rollout.verdict()
	}
	return allTrue(set, "ResourcesUpToDate")
}
