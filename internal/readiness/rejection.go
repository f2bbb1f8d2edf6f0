package readiness

import (
	"regexp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Argo CD keeps only the text of the API server's answer, so these go by the server's wording.
var (
	invalidObject = regexp.MustCompile(
		`" is invalid: |cannot be handled as a|error validating data: |strict decoding error|failed to create typed patch object`)
	invalidMetadata = regexp.MustCompile(`" is invalid: \[?metadata\.`)
	// dependsOnCluster matches refusals in the same words that depend on something other than the manifest.
	dependsOnCluster = regexp.MustCompile(`webhook|already allocated|failed to allocate|failed to download openapi|AdmissionPolicy`)
)

// Rejection is the verdict on an Application whose last attempt to sync had an object that the API server calls invalid.
// The attempt may have been for an earlier revision.
func Rejection(app *kube.Object) (verdict Verdict, found bool) {
	state := kube.Map(app.Object, "status", "operationState")
	for _, resource := range kube.Maps(state, "syncResult", "resources") {
		message := kube.String(resource, "message")
		if kube.String(resource, "status") != "SyncFailed" || !invalidObject.MatchString(message) || dependsOnCluster.MatchString(message) {
			continue
		}
		verdict = Verdict{Reason: "sync Failed", Message: trackedRef(resource).String() + ": " + message, Since: timeOf(state, "finishedAt")}.
			WithHint("The cluster refuses this object, so Argo CD's retries will fail too. Push a fix, and apply again.")
		if isBuiltIn(kube.String(resource, "group")) || invalidMetadata.MatchString(message) {
			return verdict.Terminal(), true
		}
		// A newer CRD may be about to accept it.
		verdict, found = verdict.FailAfter(ShortGrace), true
	}
	return verdict, found
}

// RetriesInVain reports whether a sync is pausing between attempts, after one in which an object was invalid.
func RetriesInVain(app *kube.Object) bool {
	_, rejected := Rejection(app)
	return rejected && pausesBeforeRetry(kube.Map(app.Object, "status", "operationState"))
}

// pausesBeforeRetry needs finishedAt, because the count stays up while a new attempt runs.
func pausesBeforeRetry(state kube.Fields) bool {
	return kube.String(state, "phase") == "Running" && kube.Int(state, "retryCount") > 0 && kube.String(state, "finishedAt") != ""
}
