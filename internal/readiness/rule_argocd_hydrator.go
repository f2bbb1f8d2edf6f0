package readiness

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// An Application with a source hydrator syncs a branch to which Argo CD commits the rendered manifests.
// It can be Synced and Healthy at that branch's previous commit while rendering runs, or has failed.

func judgeHydration(app *kube.Object) Verdict {
	hydrator := kube.Map(app.Object, "spec", "sourceHydrator")
	operation := kube.Map(app.Object, "status", "sourceHydrator", "currentOperation")
	hydrated := kube.String(operation, "hydratedSHA")
	compared := kube.String(app.Object, "status", "sync", "revision")
	switch phase := kube.String(operation, "phase"); {
	case hydrator == nil:
	case kube.Annotation(app, kinds.HydrateAnnotation) != "":
		return waitingf("hydration is requested").Rechecking()
	case !equivalent(hydrator, operation["sourceHydrator"]):
		return waitingf("its current spec has not been hydrated").
			WithHint("Check that the hub has hydrator.enabled in argocd-cmd-params-cm, and runs the commit server.")
	case phase == "Failed":
		return Waiting("hydration Failed", kube.String(operation, "message")).FailAfter(ShortGrace)
	case phase != "Hydrated":
		return Verdict{Reason: "hydrating", Since: timeOf(operation, "startedAt")}.Rechecking()
	case hydrator["hydrateTo"] != nil:
		// Another tool promotes the hydrated commit to the synced branch, under a SHA that we cannot know.
	case hydrated != "" && hydrated != compared && conditionOf(app, "ComparisonError").message == "":
		return waitingf("is compared with commit %.12s, not with the hydrated commit %.12s", compared, hydrated)
	}
	return ReadyVerdict()
}

// isSyncSource reports whether source is the branch and the path that hydrator has Argo CD sync.
func isSyncSource(hydrator, source kube.Fields) bool {
	return kube.String(hydrator, "syncSource", "path") == kube.String(source, "path") &&
		kube.String(hydrator, "syncSource", "targetBranch") == kube.String(source, "targetRevision")
}
