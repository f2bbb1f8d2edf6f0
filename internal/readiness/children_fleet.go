package readiness

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Each of Fleet's summaries can show the previous Ready for a while after a change. So these functions read
// in the order in which Fleet writes: the GitRepo, its Job, the Bundles, and their BundleDeployments.

func gitRepoChildren(w *walk, repo *Node) {
	// Until the Git job is done the Bundles are the previous ones, and so are their errors.
	if judgeGitSource(repo.Object).State != Ready {
		return
	}
	job, jobsRead := w.unfinishedGitJob(repo)
	if job != nil {
		repo.Verdict = waitingf("its Git job has not finished")
		if !hasFailed(job) {
			w.attach(repo, clusters.RefOf(repo.Ref.Cluster, job), job, optional)
		}
		return
	}
	if commitMayBeOld(repo.Object) {
		repo.caveat = "Fleet has not polled since the last write. If that changed the revision, the commit shown is the previous one until it does."
	}
	// With no pollingCommit, the failure is that of a first poll, which a later lookup has overtaken.
	if polling := conditionOf(repo.Object, "GitPolling"); polling.is(isFalse) && kube.String(repo.Object.Object, "status", "pollingCommit") != "" {
		repo.caveat = joinNonEmpty(" ", repo.caveat, "Its last poll failed, so Git may have a newer commit ("+polling.message+").")
	}
	bundles, ok := w.list(repo, kube.Query{
		Type: kinds.FleetBundle, Namespace: repo.Ref.Namespace, Labels: labels.Set{kinds.FleetRepoNameLabel: repo.Ref.Name}.String(),
	})
	if ok {
		w.addBundles(repo, bundles)
	}
	excuseIfPaused(w, repo)
	// Without sight of the Job, a paused Bundle may be one that it is about to release.
	if jobsRead && slices.ContainsFunc(repo.Children, isHeldBack) {
		repo.excuse()
	}
	switch {
	case !ok || repo.State != Ready:
	case len(bundles) == 0:
		repo.Verdict = waitingf("has no Bundles yet")
	case !repo.heldBack && !slices.ContainsFunc(bundles, func(bundle *kube.Object) bool { return desiredDeployments(bundle) > 0 }):
		repo.Verdict = nothingDeployed
	}
}

// unfinishedGitJob finds the Job for the current spec, unless it has succeeded. Fleet deletes it soon after that.
func (w *walk) unfinishedGitJob(repo *Node) (job *kube.Object, read bool) {
	uid := repo.Object.GetUID()
	// No label names a Job's GitRepo. This selector matches every Job, and keeps a snapshot from answering with
	// a list that it made for another GitRepo, before this one had its Job.
	jobs, read := w.list(repo, kube.Query{Type: jobType, Namespace: repo.Ref.Namespace, Labels: "idp-bridge.io/listed-for!=" + string(uid)})
	for _, job := range jobs {
		owners := job.GetOwnerReferences()
		current := len(owners) > 0 && owners[0].UID == uid &&
			kube.Annotation(job, "generation") == strconv.FormatInt(repo.Object.GetGeneration(), 10)
		// A failure of this commit's Job is about to show in the GitRepo. That of another commit's is left over.
		superseded := hasFailed(job) && kube.Annotation(job, "commit") != kube.String(repo.Object.Object, "status", "commit")
		if current && !superseded && !conditionOf(job, "Complete").is(isTrue) {
			return job, true
		}
	}
	return nil, read
}

func hasFailed(job *kube.Object) bool {
	_, failed := firstWith(job, isTrue, "Failed", "FailureTarget")
	return failed
}

func (w *walk) addBundles(repo *Node, bundles []*kube.Object) {
	deployments := w.deploymentsByBundle(repo, kinds.FleetRepoNameLabel)
	for _, bundle := range bundles {
		node := w.attach(repo, clusters.RefOf(repo.Ref.Cluster, bundle), bundle, required)
		if node == nil || bundle.GetDeletionTimestamp() != nil {
			continue
		}
		if verdict := judgeBuiltFrom(repo.Object, bundle); verdict.State != Ready {
			node.Verdict = verdict
			continue
		}
		// A folder may be meant for no cluster, as with doNotDeploy.
		if _, stale := unobserved(bundle); !stale && desiredDeployments(bundle) == 0 {
			node.Verdict = allTrue(bundle, "Ready")
		}
		w.addDeployments(node, deployments[bundle.GetName()])
	}
}

// judgeBuiltFrom checks what the Git job copies into each Bundle. That is the only sign of the job for an
// identity that cannot list Jobs, and when Fleet has deleted an unfinished one.
func judgeBuiltFrom(repo, bundle *kube.Object) Verdict {
	commit := kube.String(repo.Object, "status", "commit")
	if built := bundle.GetLabels()["fleet.cattle.io/commit"]; built != commit {
		return waitingf("is at commit %.12s, not %.12s", built, commit)
	}
	wanted, has := kube.Map(repo.Object, "spec"), kube.Map(bundle.Object, "spec")
	// Where the GitRepo sets nothing, fleet.yaml may.
	for _, field := range []string{"keepResources", "paused"} {
		if kube.Bool(wanted, field) && !kube.Bool(has, field) {
			return waitingf("does not have the GitRepo's %s yet", field)
		}
	}
	if generation := kube.Int(wanted, "forceSyncGeneration"); generation != 0 && generation != kube.Int(has, "forceSyncGeneration") {
		return waitingf("does not have the GitRepo's forceSyncGeneration yet")
	}
	return ReadyVerdict()
}

// helmOpChildren adds the one Bundle that Fleet makes, which has the HelmOp's name.
func helmOpChildren(w *walk, op *Node) {
	if _, refused := firstWith(op.Object, isFalse, "Accepted", "Polled"); refused {
		return
	}
	w.addChild(op, clusters.Ref{Cluster: op.Ref.Cluster, Ref: kinds.FleetBundle.Named(op.Ref.Namespace, op.Ref.Name)}, required)
	if slices.ContainsFunc(op.Children, isHeldBack) {
		op.excuse()
	}
}

func bundleChildren(w *walk, bundle *Node) {
	// A GitRepo lists the deployments of all its Bundles at once.
	if bundle.parent == nil || !isKind(bundle.parent.Object, kinds.GitRepo) {
		w.addDeployments(bundle, w.deploymentsByBundle(bundle, kinds.FleetBundleNameLabel)[bundle.Ref.Name])
	}
}

// deploymentsByBundle looks in all namespaces, as each Cluster has one of its own.
func (w *walk) deploymentsByBundle(owner *Node, nameLabel string) map[string][]*kube.Object {
	selector := labels.Set{nameLabel: owner.Ref.Name, kinds.FleetBundleNamespaceLabel: owner.Ref.Namespace}
	deployments, _ := w.list(owner, kube.Query{Type: kinds.BundleDeployment, Labels: selector.String()})
	byBundle := map[string][]*kube.Object{}
	for _, deployment := range deployments {
		name := deployment.GetLabels()[kinds.FleetBundleNameLabel]
		byBundle[name] = append(byBundle[name], deployment)
	}
	return byBundle
}

func (w *walk) addDeployments(bundle *Node, deployments []*kube.Object) {
	if _, stale := unobserved(bundle.Object); stale {
		return
	}
	for _, deployment := range deployments {
		w.attach(bundle, clusters.RefOf(bundle.Ref.Cluster, deployment), deployment, required)
	}
	excuseIfPaused(w, bundle)
	// The deployment to a paused Cluster keeps the summary from ever being ready. The summary still has to count
	// the others, because a deployment looks ready until the rollout reaches its partition.
	held := int64(len(slices.DeleteFunc(slices.Clone(bundle.Children), func(child *Node) bool { return !child.heldBack })))
	if held > 0 && held+kube.Int(bundle.Object.Object, "status", "summary", "ready") >= desiredDeployments(bundle.Object) {
		bundle.excuse()
	}
}

// excuseIfPaused ends the wait for what Fleet will not deploy until a person resumes it.
func excuseIfPaused(_ *walk, node *Node) {
	if node.State != Ready && kube.Bool(node.Object.Object, "spec", "paused") {
		node.caveat = joinNonEmpty(" ", node.caveat, "It is paused, so Fleet holds back what is not deployed yet ("+node.Text()+").")
		node.excuse()
	}
}

// excuse makes a node ready although a pause, in it or under it, holds something back.
func (n *Node) excuse() {
	n.Verdict = Verdict{State: Ready, Reason: "paused"}
	n.heldBack = true
}

func isHeldBack(node *Node) bool { return node.heldBack }
