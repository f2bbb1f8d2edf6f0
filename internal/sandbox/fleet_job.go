package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// fleetJob is the Job that turns one commit of a GitRepo into Bundles. It is deleted if it succeeds, and stays if it fails.
type fleetJob struct {
	fleetWriter
	// repo is the GitRepo as it was when the Job was made.
	repo              *kube.Object
	commit            string
	startedAt, runsAt time.Time
	// newRevision is set if spec.revision has changed and no poll has followed it yet.
	newRevision bool
	succeeded   bool
	failure     string
}

func (f *fleetManager) createJob(ctx context.Context, repo *fleetRepo, live *kube.Object) bool {
	spec, generation := kube.Map(live.Object, "spec"), strconv.FormatInt(live.GetGeneration(), 10)
	ref := kube.Type{APIVersion: "batch/v1", Kind: "Job"}.Named(f.namespace, live.GetName()+"-"+fleetDigest(spec["repo"], repo.fetched)[:5])
	obj := ref.New()
	obj.SetLabels(map[string]string{
		fleetKey + "gitrepo-generation": generation, fleetKey + "force-sync-generation": strconv.FormatInt(kube.Int(spec, "forceSyncGeneration"), 10),
	})
	obj.SetAnnotations(map[string]string{"commit": repo.fetched, "generation": generation})
	obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(live, live.GroupVersionKind())})
	obj.Object["spec"] = kube.Fields{"backoffLimit": 0, "template": kube.Fields{"spec": kube.Fields{
		"restartPolicy": "Never", "containers": []any{kube.Fields{"name": "fleet", "image": "fleet"}},
	}}}
	if _, err := f.api.api(ref).Create(ctx, obj, metav1.CreateOptions{}); !f.succeeded(ctx, err) {
		return false
	}
	repo.job = &fleetJob{
		fleetWriter: fleetWriter{ref: ref}, repo: live, commit: repo.fetched, startedAt: time.Now(), runsAt: time.Now().Add(fleetPodStart),
		newRevision: repo.commit == repo.fetched && repo.revision != kube.String(spec, "revision"),
	}
	if repo.job.newRevision {
		repo.nextPoll = repo.job.runsAt.Add(pollingInterval(live))
	}
	return true
}

func (f *fleetManager) deleteJob(ctx context.Context, repo *fleetRepo) bool {
	if repo.job == nil {
		return true
	}
	err := f.api.api(repo.job.ref).Delete(ctx, repo.job.ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if kube.Classify(err) == kube.Gone || f.succeeded(ctx, err) {
		repo.job = nil
	}
	return repo.job == nil
}

func (f *fleetManager) runJob(ctx context.Context, repo *fleetRepo, live *kube.Object) {
	job := repo.job
	switch {
	case job == nil:
		return
	case job.succeeded:
		f.deleteJob(ctx, repo)
		return
	case job.failure != "" || !isDue(job.runsAt):
	case job.newRevision:
		job.newRevision = false
		if commit, err := latestCommit(ctx, live); err != nil {
			job.failure = "failed to resolve revision: " + err.Error()
		} else if commit != job.commit {
			f.loseJob(ctx, repo, commit)
			return
		}
	default:
		// The Job clones by itself, so a repository or a branch that is missing fails it whatever commit is known.
		if _, err := latestCommit(ctx, job.repo); err != nil {
			job.failure = "failed to clone: " + err.Error()
		} else {
			f.applyFolders(ctx, job)
		}
	}
	job.writeStatus(ctx, f, job.status())
	if job.failure != "" && kube.String(repo.conditions["Stalled"], "status") != "True" {
		repo.conditions.set("Stalled", true, job.failure)
	}
}

// loseJob is a race that Fleet has after a change of revision. A poll finds the new commit, the Job is deleted before it
// has run, and the poll's result is overwritten. Until the next poll there is no Job, and the old commit looks ready.
func (f *fleetManager) loseJob(ctx context.Context, repo *fleetRepo, commit string) {
	status := repo.status()
	status["pollingCommit"], status["lastPollingTriggered"] = commit, fleetTime(time.Now())
	repo.writeStatus(ctx, f, status)
	repo.writeStatus(ctx, f, repo.status())
	f.deleteJob(ctx, repo)
}

func (j *fleetJob) status() kube.Fields {
	status, conditions := kube.Fields{"startTime": fleetTime(j.startedAt)}, fleetConditions{}
	switch {
	case j.failure != "":
		status["failed"] = 1
		conditions.set("FailureTarget", true, "Job has reached the specified backoff limit")
		conditions.set("Failed", true, "Job has reached the specified backoff limit")
	case j.succeeded:
		status["succeeded"], status["completionTime"] = 1, fleetTime(time.Now())
		conditions.set("SuccessCriteriaMet", true, "")
		conditions.set("Complete", true, "")
	default:
		status["active"] = 1
	}
	return conditions.addTo(status)
}

// applyFolders deletes the Bundles that it does not find before it asks whether it has found any. One missing path
// among several is no error.
func (f *fleetManager) applyFolders(ctx context.Context, job *fleetJob) {
	paths := kube.Strings(job.repo.Object, "spec", "paths")
	if len(paths) == 0 {
		paths = []string{"."}
	}
	found := map[string]fleetFolder{}
	for _, folder := range paths {
		content, err := readFleetFolder(ctx, job, path.Clean(folder))
		if err != nil {
			job.failure = err.Error()
			return
		}
		if content.manifests != "" {
			found[strings.ReplaceAll(path.Join(job.repo.GetName(), folder), "/", "-")] = content
		}
	}
	if !f.pruneBundles(ctx, job.repo.GetName(), slices.Collect(maps.Keys(found))) {
		return
	}
	if len(found) == 0 {
		job.failure = fmt.Sprintf("no resource found at the following paths to deploy: %v", paths)
		return
	}
	labels := map[string]string{fleetKey + "repo-name": job.repo.GetName(), fleetKey + "commit": job.commit}
	maps.Copy(labels, job.repo.GetLabels())
	for name, folder := range found {
		f.setBundle(name, labels, bundleSpec(kube.Map(job.repo.Object, "spec"), folder))
	}
	job.succeeded = true
}

// fleetFolder is what one path of a GitRepo holds. settings is its fleet.yaml.
type fleetFolder struct {
	manifests string
	settings  kube.Fields
}

func readFleetFolder(ctx context.Context, job *fleetJob, name string) (folder fleetFolder, err error) {
	git := repositoryOf(job.repo)
	files, err := git.Git(ctx, "ls-tree", "-r", "--name-only", job.commit, "--", name)
	if err != nil {
		return folder, err
	}
	for file := range strings.FieldsSeq(files) {
		text, err := git.Git(ctx, "cat-file", "blob", job.commit+":"+file)
		if err == nil && file == path.Join(name, "fleet.yaml") {
			err = yaml.Unmarshal([]byte(text), &folder.settings)
		} else if path.Ext(file) == ".yaml" {
			folder.manifests += "---\n" + text + "\n"
		}
		if err != nil {
			return folder, err
		}
	}
	return folder, nil
}

func bundleSpec(repo kube.Fields, folder fleetFolder) kube.Fields {
	spec := kube.Fields{"resources": []any{kube.Fields{"name": "all.yaml", "content": folder.manifests}}}
	for _, key := range []string{"paused", "keepResources", "forceSyncGeneration", "serviceAccount", "correctDrift"} {
		if !kube.IsHollow(repo[key]) {
			spec[key] = repo[key]
		}
	}
	kube.SetNonZero(spec, cmp.Or(kube.String(repo, "targetNamespace"), kube.String(folder.settings, "namespace")), "namespace")
	kube.SetNonZero(spec, kube.Bool(folder.settings, "helm", "takeOwnership"), "helm", "takeOwnership")
	targets := kube.Maps(repo, "targets")
	if len(targets) == 0 {
		targets = []kube.Fields{{"name": "default", "clusterGroup": "default"}}
	}
	kube.SetList(spec, targets, "targetRestrictions")
	kube.SetList(spec, append(kube.Maps(folder.settings, "targetCustomizations"), targets...), "targets")
	return spec
}
