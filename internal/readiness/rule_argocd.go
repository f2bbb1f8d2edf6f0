package readiness

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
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
	if kube.Annotation(app, kinds.RefreshAnnotation) != "" {
		return awaitingController(app, "a refresh is requested")
	}
	// An invalid spec is never compared, so errors come before the test of what was compared.
	if verdict, found := errorCondition(app, "InvalidSpecError"); found {
		return verdict
	}
	// Until the first hydration there is no branch to compare.
	if verdict := judgeHydration(app); verdict.State != Ready {
		return verdict
	}
	if verdict, found := errorCondition(app, "ComparisonError", "UnknownError"); found {
		return verdict
	}
	if !comparedToSpec(app) {
		return awaitingController(app, "its status is not about the current spec")
	}
	return ReadyVerdict()
}

// errorCondition goes by the message, because an Application's conditions have no status.
func errorCondition(app *kube.Object, types ...string) (Verdict, bool) {
	for _, kind := range types {
		if c := conditionOf(app, kind); c.message != "" {
			return Verdict{Reason: kind, Message: c.message, Since: c.since, Hint: hintFor(c.message)}.FailAfter(ShortGrace), true
		}
	}
	return Verdict{}, false
}

// hintFor returns the next step for an error of an Application, if we know one.
func hintFor(message string) string {
	if strings.HasPrefix(message, "Namespace for ") && strings.HasSuffix(message, " is missing.") {
		return "Set metadata.namespace in that manifest, or give the Application a namespace for such manifests: " +
			"destination.namespace, which is application.namespace in an idp_argocd_bootstrap."
	}
	return refusedCredentialHint(message)
}

// SaysCredentialRefused reports whether an Application's error is a 401 on the controller's connection to its cluster.
func SaysCredentialRefused(message string) bool {
	_, cause, _ := strings.Cut(message, "error synchronizing cache state")
	return strings.Contains(cause, "provide credentials") || strings.Contains(cause, "Unauthorized")
}

func refusedCredentialHint(message string) string {
	if !SaysCredentialRefused(message) {
		return ""
	}
	return "The cluster refuses the credential that Argo CD sends, so check the one in its registration. If that is valid, Argo CD may " +
		"still be using the credential of an earlier registration of this URL. Then restart " +
		"argocd-application-controller, or give the registration another credential, and apply again."
}

func skipsReconcile(obj *kube.Object) bool {
	return annotationIsTrue(obj, kinds.SkipReconcileAnnotation)
}

func annotationIsTrue(obj *kube.Object, key string) bool {
	value, err := strconv.ParseBool(kube.Annotation(obj, key))
	return err == nil && value
}

func awaitingController(app *kube.Object, detail string) Verdict {
	if skipsReconcile(app) {
		// Not terminal, because an agent may answer in the controller's place.
		return Waiting("Argo CD is told not to reconcile it", detail).FailAfter(ShortGrace).
			WithHint("Remove its annotation " + kinds.SkipReconcileAnnotation + ".")
	}
	return notReconciled("argocd-application-controller", detail).Rechecking()
}

func comparedToSpec(app *kube.Object) bool {
	spec := kube.Map(app.Object, "spec")
	compared := kube.Map(app.Object, "status", "sync", "comparedTo")
	return len(compared) > 0 && sameSources(spec, compared) &&
		equivalent(spec["destination"], compared["destination"]) &&
		equivalent(spec["ignoreDifferences"], compared["ignoreDifferences"])
}

func sameSources(spec, other kube.Fields) bool {
	if hydrator := kube.Map(spec, "sourceHydrator"); hydrator != nil {
		return isSyncSource(hydrator, kube.Map(other, "source"))
	}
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

// syncRunning is the reason while a sync runs.
const syncRunning = "sync Running"

func judgeOperation(app *kube.Object) (Verdict, bool) {
	state := kube.Map(app.Object, "status", "operationState")
	phase := kube.String(state, "phase")
	message := kube.String(state, "message")
	rejection, rejected := Rejection(app)
	switch {
	case rejected && pausesBeforeRetry(state) && SyncIsCurrent(app):
		return rejection, true
	case phase == "Running" || phase == "Terminating":
		verdict := Verdict{Reason: "sync " + phase, Message: message, Since: timeOf(state, "startedAt")}
		if pausesBeforeRetry(state) {
			return verdict.FailAfter(LongGrace), true
		}
		return verdict.Rechecking(), true
	case app.Object["operation"] != nil:
		return waitingf("a sync is requested"), true
	case SyncFailed(app):
		hint := "Argo CD will not try this revision again by itself: push a fix, or correct the cause and sync again."
		if SyncTerminated(app) {
			hint = "The sync was terminated. Find out why, and then push a fix, or sync again in Argo CD or with the idp_argocd_sync action."
			message = joinNonEmpty("; ", message, rejection.Message)
		}
		return Verdict{Reason: "sync " + phase, Message: message, Since: timeOf(state, "finishedAt")}.Terminal().WithHint(hint), true
	case timeOf(app.Object, "status", "reconciledAt").Before(timeOf(state, "finishedAt")):
		return waitingf("not compared since the last sync"), true
	}
	return Verdict{}, false
}

// SyncFailed reports whether the last sync failed and was for the current source and revision.
// The record of an older failure stays on an Application until the next sync.
func SyncFailed(app *kube.Object) bool {
	phase := kube.String(app.Object, "status", "operationState", "phase")
	return (phase == "Failed" || phase == "Error") && SyncIsCurrent(app)
}

// SyncIsCurrent reports whether the last attempt to sync was for the current source and revision.
func SyncIsCurrent(app *kube.Object) bool {
	sync := kube.Map(app.Object, "status", "sync")
	result := kube.Map(app.Object, "status", "operationState", "syncResult")
	return sameSources(kube.Map(app.Object, "spec"), result) &&
		equivalent(result["revision"], sync["revision"]) && equivalent(result["revisions"], sync["revisions"])
}

// SyncTerminated reports whether a failed sync was stopped. Argo CD has no phase for that, but it shows in
// the message, and in retries that were never used.
func SyncTerminated(app *kube.Object) bool {
	state := kube.Map(app.Object, "status", "operationState")
	limit := kube.Int(state, "operation", "retry", "limit")
	return strings.HasPrefix(kube.String(state, "message"), "Operation terminat") || limit < 0 || kube.Int(state, "retryCount") < limit
}

func judgeSyncAndHealth(app *kube.Object) Verdict {
	status := kube.Map(app.Object, "status")
	automated := kube.Map(app.Object, "spec", "syncPolicy", "automated")
	sync, health := cmp.Or(kube.String(status, "sync", "status"), "Unknown"), cmp.Or(kube.String(status, "health", "status"), "Unknown")
	unhealthy := Verdict{Reason: health, Message: kube.String(status, "health", "message"), Since: timeOf(status, "health", "lastTransitionTime")}
	refusal, refused := errorCondition(app, "SyncError")
	switch {
	case refused && sync != "Synced":
		return refusal.WithHint("Automated sync has stopped. Correct the cause and push a fix, or sync it by hand.")
	case health == "Degraded":
		return unhealthy.FailAfter(LongGrace)
	case sync != "Synced":
		return outOfSync(sync, status, automated)
	case health == suspendedHealth && !acceptsSuspended(app):
		return judgeSuspended(app)
	case health != "Healthy" && health != suspendedHealth:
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
	verdict := Waiting(sync, strings.Join(kube.Capped(differing, 3), ", "))
	switch {
	case !isEnabled(automated):
		return verdict.WithHint("Automated sync is off, so someone has to start a sync.")
	case len(differing) > 0 && onlyPruning && !kube.Bool(automated, "prune"):
		return verdict.FailAfter(ShortGrace).WithHint("These objects are no longer in Git: delete them, or turn on prune.")
	}
	return verdict
}

// isEnabled takes a sync policy's automated block, which may be absent.
func isEnabled(automated kube.Fields) bool { return automated != nil && automated["enabled"] != false }
