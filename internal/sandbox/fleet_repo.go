package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// fleetRepo is what the stand-in knows of a GitRepo.
type fleetRepo struct {
	fleetWriter
	conditions fleetConditions
	// observed and revision are the generation and the spec.revision of the last reconcile.
	observed int64
	revision string
	// commit is the one being deployed, fetched is the newest that is known, and polled is the poller's last.
	commit, fetched, polled string
	polledAt, nextPoll      time.Time
	// source stands for the repository and the branch of the last poll.
	source    string
	job       *fleetJob
	summary   fleetSummary
	summaryAt time.Time
}

func (f *fleetManager) reconcileRepo(ctx context.Context, live *kube.Object) {
	name := live.GetName()
	if f.repos[name] == nil {
		f.repos[name] = &fleetRepo{fleetWriter: fleetWriter{ref: kube.RefOf(live)}, conditions: fleetConditions{}}
	}
	repo := f.repos[name]
	if live.GetDeletionTimestamp() != nil {
		if f.deleteJob(ctx, repo) && f.pruneBundles(ctx, name, nil) {
			delete(f.repos, name)
			f.removeFinalizer(ctx, live, "gitrepo-finalizer")
		}
		return
	}
	if !f.addFinalizer(ctx, live, "gitrepo-finalizer") {
		return
	}
	// A new revision has to wait for the next poll.
	if source := fleetDigest(kube.Value(live.Object, "spec", "repo"), kube.Value(live.Object, "spec", "branch")); source != repo.source || isDue(repo.nextPoll) {
		repo.source = source
		f.poll(ctx, repo, live)
	}
	f.runJob(ctx, repo, live)
	f.startJobIfNeeded(ctx, repo, live)
	switch current := f.summaryOfRepo(name); {
	case current == repo.summary || isDue(repo.summaryAt):
		repo.summary, repo.summaryAt = current, time.Time{}
	case repo.summaryAt.IsZero():
		repo.summaryAt = time.Now().Add(fleetSummaryLag)
	}
	repo.writeStatus(ctx, f, repo.status())
}

func (r *fleetRepo) status() kube.Fields {
	// A Job that has not ended, and no Job at all, are both Current.
	status := kube.Fields{"gitJobStatus": "Current", "lastPollingTriggered": fleetTime(r.polledAt)}
	if r.job != nil && r.job.failure != "" {
		status["gitJobStatus"] = "Failed"
	}
	kube.SetNonZero(status, r.observed, "observedGeneration")
	kube.SetNonZero(status, r.commit, "commit")
	kube.SetNonZero(status, r.polled, "pollingCommit")
	return r.summary.addTo(status, r.conditions)
}

func pollingInterval(repo *kube.Object) time.Duration {
	interval, _ := time.ParseDuration(kube.String(repo.Object, "spec", "pollingInterval"))
	return cmp.Or(interval, 15*time.Second) / fleetPollSpeedUp
}

// poll sets Stalled when it fails, and leaves it set when it succeeds again.
func (f *fleetManager) poll(ctx context.Context, repo *fleetRepo, live *kube.Object) {
	repo.polledAt, repo.nextPoll = time.Now(), time.Now().Add(pollingInterval(live))
	commit, err := latestCommit(ctx, live)
	if _, missing := f.secretHash(ctx, live, "clientSecretName"); missing != nil {
		err = fmt.Errorf("authentication required: %w", missing)
	}
	if err != nil {
		repo.conditions.set("GitPolling", false, err.Error())
		repo.conditions.set("Stalled", true, err.Error())
		return
	}
	repo.polled, repo.fetched = commit, commit
	repo.conditions.set("GitPolling", true, "")
}

func repositoryOf(repo *kube.Object) *gitserver.Repository {
	return &gitserver.Repository{Dir: strings.TrimPrefix(kube.String(repo.Object, "spec", "repo"), "file://")}
}

func latestCommit(ctx context.Context, repo *kube.Object) (string, error) {
	kind, name := "revision", kube.String(repo.Object, "spec", "revision")
	if name == "" {
		kind, name = "branch", cmp.Or(kube.String(repo.Object, "spec", "branch"), "master")
	}
	commit, err := repositoryOf(repo).Git(ctx, "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("commit not found for %s: %s", kind, name)
	}
	return commit, nil
}

// secretHash is empty if the field of the spec names no Secret.
func (f *fleetManager) secretHash(ctx context.Context, repo *kube.Object, field string) (string, error) {
	name := kube.String(repo.Object, "spec", field)
	if name == "" {
		return "", nil
	}
	secret, err := f.api.Get(ctx, kube.Secret.Named(f.namespace, name))
	if err != nil {
		return "", err
	}
	return fleetDigest(secret.Object["data"]), nil
}

// recordSecrets keeps a hash of each Secret in an annotation of the GitRepo, and reports whether one has changed.
func (f *fleetManager) recordSecrets(ctx context.Context, repo *kube.Object) (changed bool, err error) {
	for field, annotation := range map[string]string{"clientSecretName": "client-secret-hash", "helmSecretName": "helm-secret-hash"} {
		hash, err := f.secretHash(ctx, repo, field)
		if err != nil {
			return false, fmt.Errorf("error validating external secrets: %w", err)
		}
		if hash != "" && hash != kube.Annotation(repo, fleetKey+annotation) {
			kube.Annotate(repo, fleetKey+annotation, hash)
			changed = true
		}
	}
	return changed && f.update(ctx, repo), nil
}

// startJobIfNeeded writes the new observedGeneration before the Job has run, as Fleet does.
func (f *fleetManager) startJobIfNeeded(ctx context.Context, repo *fleetRepo, live *kube.Object) {
	rotated, err := f.recordSecrets(ctx, live)
	if err != nil {
		repo.conditions.set("Accepted", false, err.Error())
		return
	}
	repo.conditions.set("Accepted", true, "")
	if rotated {
		commit, _ := latestCommit(ctx, live) // The next poll reports a failure.
		repo.fetched = cmp.Or(commit, repo.fetched)
	}
	if !rotated && repo.observed == live.GetGeneration() && repo.commit == repo.fetched {
		return
	}
	if repo.fetched != "" && (!f.deleteJob(ctx, repo) || !f.createJob(ctx, repo, live)) {
		return
	}
	repo.observed, repo.revision, repo.commit = live.GetGeneration(), kube.String(live.Object, "spec", "revision"), repo.fetched
	repo.conditions.set("Reconciling", false, "")
	repo.conditions.set("Stalled", false, "")
}
