package readiness

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// longestAwaitedPoll is the longest polling interval for which a wait sits out Fleet's next poll.
const longestAwaitedPoll = 5 * time.Minute

const nextPollHint = "Fleet does that at its next poll. Allow a timeout that is longer than the polling interval."

// fullCommit is the only kind of revision that Fleet does not take for a tag.
var fullCommit = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)

func judgeGitRepo(repo *kube.Object) Verdict {
	if verdict := judgeGitSource(repo); verdict.State != Ready {
		return verdict
	}
	return judgeFleetSummary(repo)
}

// judgeGitSource is ready once Fleet has started the Git job for the current spec and commit. A job that is
// still running has the status Current too.
func judgeGitSource(repo *kube.Object) Verdict {
	// These errors come first, because observedGeneration stays behind when the Git job cannot be set up.
	if failure, found := errorBeforeJob(repo); found {
		return failure.verdict().FailAfter(ShortGrace)
	}
	if verdict, stale := unobserved(repo); stale {
		return verdict
	}
	status := kube.Map(repo.Object, "status")
	commit, polled := kube.String(status, "commit"), kube.String(status, "pollingCommit")
	switch job, busy := kube.String(status, "gitJobStatus"), conditionOf(repo, "Reconciling"); {
	case job == "Failed":
		return Waiting("its Git job failed", conditionOf(repo, "Stalled").message).FailAfter(ShortGrace)
	case commit == "":
		return waitingf("has not fetched a commit yet")
	case polled != "" && polled != commit && kube.String(status, "webhookCommit") != commit && polls(repo):
		return waitingf("has found commit %.12s, and has not started its Git job", polled)
	case job != "Current":
		return waitingf("its Git job is %s", cmp.Or(job, "not started"))
	case busy.status == isTrue:
		return busy.verdict()
	case awaitsPoll(repo):
		return waitingf("has not looked up revision %s yet", kube.String(repo.Object, "spec", "revision")).WithHint(nextPollHint)
	}
	return ReadyVerdict()
}

// errorBeforeJob finds a refused spec or a failed poll. Such a poll sets Stalled and GitPolling. A good poll then
// clears only GitPolling, and a Git job only Stalled, so either one alone may be left over.
func errorBeforeJob(repo *kube.Object) (condition, bool) {
	if refused, ok := firstWith(repo, isFalse, "Accepted"); ok {
		return refused, true
	}
	stalled, polling := conditionOf(repo, "Stalled"), conditionOf(repo, "GitPolling")
	// A failed job is judged by its generation, if the status names one.
	datedFailure := kube.String(repo.Object, "status", "gitJobStatus") == "Failed" && kube.Int(repo.Object, "status", "observedGeneration") > 0
	switch {
	case datedFailure, awaitsPoll(repo):
		return condition{}, false
	case stalled.is(isTrue):
		return stalled, !polling.is(isTrue)
	}
	return polling, polling.is(isFalse) && (kube.String(repo.Object, "status", "commit") == "" || !polls(repo) || !stallsOnFailedPoll(repo))
}

// stallsOnFailedPoll goes by what only Fleet 0.14 and later write. Older releases report a failed poll in GitPolling alone.
func stallsOnFailedPoll(repo *kube.Object) bool {
	return kube.String(repo.Object, "status", "pollingCommit") != "" ||
		slices.ContainsFunc(kinds.FleetSecretHashAnnotations, func(key string) bool { return kube.Annotation(repo, key) != "" })
}

func polls(repo *kube.Object) bool { return !kube.Bool(repo.Object, "spec", "disablePolling") }

func awaitsPoll(repo *kube.Object) bool { return pollsSoon(repo) && commitMayBeOld(repo) }

func pollsSoon(repo *kube.Object) bool {
	// An interval that is not set reads as zero, and Fleet then polls every 15 seconds.
	interval, _ := time.ParseDuration(kube.String(repo.Object, "spec", "pollingInterval"))
	return polls(repo) && interval <= longestAwaitedPoll
}

// commitMayBeOld reports whether status.commit may be that of an earlier spec.revision. Fleet polls at once
// for a new repository or branch, but not for a new revision.
func commitMayBeOld(repo *kube.Object) bool {
	revision, commit := kube.String(repo.Object, "spec", "revision"), kube.String(repo.Object, "status", "commit")
	if revision == "" || !polls(repo) {
		return false
	}
	polled := timeOf(repo.Object, "status", "lastPollingTriggered")
	if fullCommit.MatchString(revision) && strings.EqualFold(revision, commit) {
		return false
	}
	for _, entry := range kube.Maps(repo.Object, "metadata", "managedFields") {
		// The time is that of the manager's last change to any field, in whole seconds.
		written := timeOf(entry, "time")
		changed := kube.Map(entry, "fieldsV1", "f:spec")["f:revision"] != nil && written.After(repo.GetCreationTimestamp().Time)
		if changed && !polled.IsZero() && !polled.After(written) {
			return true
		}
	}
	return false
}

// AfterNextPoll is for a write that has removed a GitRepo's revision, of which the object keeps no sign.
// It holds check back until Fleet has polled since that write.
func AfterNextPoll(written *kube.Object, check Check) Check {
	var at time.Time
	for _, entry := range kube.Maps(written.Object, "metadata", "managedFields") {
		if changed := timeOf(entry, "time"); changed.After(at) {
			at = changed
		}
	}
	return func(ctx context.Context, view clusters.View) *Node {
		node := check(ctx, view)
		if node.State != Ready || !pollsSoon(node.Object) {
			return node
		}
		if polled := timeOf(node.Object.Object, "status", "lastPollingTriggered"); !polled.IsZero() && !polled.After(at) {
			node.Verdict = waitingf("has not looked up its branch yet").WithHint(nextPollHint)
		}
		return node
	}
}
