package readiness

import (
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	// acceptSuspendedAnnotation is the user's, on an Application or a custom resource. It is outside the prefix of our own marks.
	acceptSuspendedAnnotation = "readiness.idp-bridge.io/accept-suspended"
	ignoreHealthAnnotation    = "argocd.argoproj.io/ignore-healthcheck"
	// queueLabel is on a Job that Kueue keeps suspended until its turn comes.
	queueLabel      = "kueue.x-k8s.io/queue-name"
	suspendedHealth = "Suspended"

	suspendedHint = "Resume it. If it is meant to stay suspended, annotate the Application with " + acceptSuspendedAnnotation +
		`: "true", or the object with ` + ignoreHealthAnnotation + `: "true".`
	heldSyncHint = "Argo CD's sync goes on only once this object is Healthy. Resume it in the cluster, " +
		"or move it to an Application of its own and terminate the sync."
)

var (
	jobType = kube.Type{APIVersion: "batch/v1", Kind: "Job"}
	// suspendableKinds are those of Kubernetes' own that Argo CD can call Suspended.
	suspendableKinds = []string{"Job", "CronJob", "Deployment"}
)

func acceptsSuspended(app *kube.Object) bool { return annotationIsTrue(app, acceptSuspendedAnnotation) }

func isSuspended(obj *kube.Object) bool {
	return obj != nil &&
		(kube.Bool(obj.Object, "spec", "suspend") || kube.Bool(obj.Object, "spec", "paused") || annotationIsTrue(obj, "crossplane.io/paused"))
}

func isQueued(obj *kube.Object) bool { return isSuspended(obj) && obj.GetLabels()[queueLabel] != "" }

// judgeSuspended goes by the Application's own status. It sets no grace if a custom kind may be the cause,
// because some resume by themselves, as a Rollout does after a canary's pause.
func judgeSuspended(app *kube.Object) Verdict {
	suspects, certain := suspendedResources(app)
	verdict := Verdict{Reason: suspendedHealth, Hint: suspendedHint, Since: timeOf(app.Object, "status", "health", "lastTransitionTime")}
	if len(suspects) == 0 {
		return verdict
	}
	names := make([]string, len(suspects))
	for i, ref := range suspects {
		names[i] = ref.String()
	}
	verdict.Message = strings.Join(kube.Capped(names, 3), ", ")
	if !certain {
		verdict.Message = "perhaps " + verdict.Message
	}
	if slices.ContainsFunc(suspects, func(ref kube.Ref) bool { return !isBuiltIn(ref.GroupKind().Group) }) {
		return verdict
	}
	return verdict.FailAfter(ShortGrace)
}

// suspendedResources falls back on the resources that could be suspended, because from Argo CD 3.0 the status
// lacks the health of each.
func suspendedResources(app *kube.Object) (suspects []kube.Ref, certain bool) {
	var builtIn, custom []kube.Ref
	for _, resource := range kube.Maps(app.Object, "status", "resources") {
		switch ref := trackedRef(resource); {
		case kube.Bool(resource, "hook"):
		case kube.String(resource, "health", "status") == suspendedHealth:
			suspects = append(suspects, ref)
		case !isBuiltIn(kube.String(resource, "group")):
			custom = append(custom, ref)
		case slices.Contains(suspendableKinds, ref.Kind):
			builtIn = append(builtIn, ref)
		}
	}
	if len(suspects) > 0 {
		return suspects, true
	}
	return slices.Concat(builtIn, custom), false
}

// blameSuspended corrects an Application's verdict by the specs of its children, whose own rules may call them ready.
func blameSuspended(app *Node) {
	var blamed, queued bool
	for _, child := range app.Children {
		switch {
		case isQueued(child.Object):
			queued = true
		case isSuspended(child.Object) && holdsUp(app, child):
			blamed = true
			if child.explainOnly {
				child.Verdict, child.Children = waitingf("suspended"), nil
			}
		}
	}
	switch {
	case blamed && app.Reason == syncRunning:
		app.Verdict = app.FailAfter(ShortGrace).WithHint(heldSyncHint)
	case blamed:
		app.Verdict = app.FailAfter(ShortGrace).WithHint(suspendedHint)
		app.Message = "" // The children say it for certain.
	case queued && app.Reason == suspendedHealth:
		app.Grace = 0
	}
}

// holdsUp reports whether an Application cannot get ready until a suspended child is resumed.
func holdsUp(app, child *Node) bool {
	unfinishedJob := isKind(child.Object, jobType) && child.State == Pending
	switch app.Reason {
	case syncRunning:
		return syncWaitsFor(app.Object, child.Ref.Ref) && isBuiltIn(child.Ref.GroupKind().Group)
	case suspendedHealth:
		return unfinishedJob || app.Grace > 0
	case "Progressing":
		return unfinishedJob // Progressing hides Suspended, which is the best that can follow.
	}
	return false
}

// syncWaitsFor reads a running sync's message, which names the first object or hook that it waits for.
func syncWaitsFor(app *kube.Object, ref kube.Ref) bool {
	state := kube.Map(app.Object, "status", "operationState")
	message := kube.String(state, "message")
	return kube.String(state, "phase") == "Running" && strings.HasPrefix(message, "waiting for ") &&
		slices.Contains(strings.Fields(message), ref.GroupKind().Group+"/"+ref.Kind+"/"+ref.Name)
}
