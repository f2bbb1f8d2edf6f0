package readiness

import (
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Lag says what a refresh could do for an Application or a set in a tree that has to reach a revision.
type Lag int

// The values of Node.Lag.
const (
	// NoLag needs no refresh.
	NoLag Lag = iota
	// Behind needs refreshes until the revision arrives.
	Behind
	// MayBeBehind reads the repository in a way that does not show whether the revision concerns it. The revision
	// is known to be there, so one refresh settles that.
	MayBeBehind
	// Arrived is at the revision.
	Arrived
)

// require holds a tree back until it is at the revision. A revision does not say which repository it is from, so the
// tree has to show that: one Application or GitRepo must report it, and then so must all that follow the same origin.
func (r Revision) require(tree *Node) {
	if r == "" {
		return
	}
	var reached []origin
	for node := range tree.All() {
		for _, source := range sourcesOf(node.Object) {
			if r.matches(source.at) {
				reached = append(reached, source.origin)
			}
		}
	}
	if len(reached) == 0 {
		r.awaitFirst(tree)
	} else {
		r.awaitRest(tree, reached)
	}
}

// awaitFirst is for a tree in which nothing is at the revision.
func (r Revision) awaitFirst(tree *Node) {
	probed := map[origin]bool{}
	for node := range tree.All() {
		if generatesFromGit(node.Object) {
			node.Lag = Behind
		}
		sources := slices.DeleteFunc(sourcesOf(node.Object), func(s source) bool { return !r.couldComeFrom(s) })
		for _, source := range sources {
			// One Application for each origin is enough to notice a push.
			if isKind(node.Object, kinds.Application) && (!probed[source.origin] || hasSourceError(node)) {
				probed[source.origin] = true
				node.Lag = Behind
			}
		}
		if len(sources) > 0 {
			r.holdBack(node)
		}
	}
	// Whatever else the tree holds, it must not pass without the revision.
	if tree.Outcome() == Ready {
		tree.Values = nil
		tree.Verdict = Waiting("cannot be at "+r.String(), "none of its sources has such a revision").FailAfter(ShortGrace).
			WithHint("For a Git source, give the commit and not a tag. For a Helm chart, give its version.")
	}
}

func (r Revision) isPossibleIn(tree *Node) bool {
	for node := range tree.All() {
		if slices.ContainsFunc(sourcesOf(node.Object), r.couldComeFrom) {
			return true
		}
	}
	return false
}

// couldComeFrom tells a chart's version from a commit.
func (r Revision) couldComeFrom(s source) bool {
	if s.at != "" {
		return r.isCommit() == s.at.isCommit()
	}
	return s.chart == "" || !r.isCommit()
}

// awaitRest is for a tree in which the revision has been found at the reached origins.
func (r Revision) awaitRest(tree *Node, reached []origin) {
	sameOrigin := func(s source) bool { return slices.Contains(reached, s.origin) }
	sameRepository := func(s source) bool {
		return slices.ContainsFunc(reached, func(o origin) bool { return o.repository == s.repository && o.chart == s.chart })
	}
	for node := range tree.All() {
		sources := sourcesOf(node.Object)
		switch {
		case slices.ContainsFunc(sources, func(s source) bool { return r.matches(s.at) }):
			node.Lag = Arrived
			r.requireDeployed(node)
			r.requireResumed(node)
		case slices.ContainsFunc(sources, sameOrigin), node == tree && slices.ContainsFunc(sources, sameRepository):
			node.Lag = Behind
			r.holdBack(node)
		case slices.ContainsFunc(sources, sameRepository), generatesFromGit(node.Object) && r.isCommit():
			node.Lag = MayBeBehind // HEAD and main, say, may be one branch.
		}
	}
}

// requireDeployed matters only beside ready_when, which may hold while the workloads are still those of the commit before.
func (r Revision) requireDeployed(node *Node) {
	app := node.Object
	if !isKind(app, kinds.Application) || node.State == Failed {
		return
	}
	state := kube.Map(app.Object, "status", "operationState")
	deployed := kube.String(app.Object, "status", "sync", "status") == "Synced" ||
		(kube.String(state, "phase") == "Succeeded" && slices.ContainsFunc(revisionsIn(kube.Map(state, "syncResult")), r.matches))
	if verdict := Judge(app); verdict.State != Ready && (!deployed || !Compared(app)) {
		node.Verdict, node.Values = verdict, nil
	}
}

// requireResumed refuses a GitRepo that has fetched the revision and is not going to deploy it everywhere.
func (r Revision) requireResumed(node *Node) {
	if node.heldBack && node.Outcome() == Ready {
		node.Values = nil
		node.Verdict = waitingf("a pause keeps it from deploying %s", r).FailAfter(ShortGrace).
			WithHint("Resume the GitRepo, Bundle or Cluster that is paused, or remove revision.")
	}
}

// holdBack makes a node wait for the revision. What has failed in it or under it has failed at another revision,
// which this one may be about to fix.
func (r Revision) holdBack(node *Node) {
	if node.Object.GetDeletionTimestamp() != nil {
		return
	}
	for below := range node.All() {
		below.Values = nil
		if below != node && !below.unread && !hasSourceError(below) && (below.State == Failed || below.Grace > 0) {
			below.State, below.Grace = Pending, 0
		}
	}
	if hasSourceError(node) {
		node.Hint = joinNonEmpty(" ", fmt.Sprintf("This keeps it from reaching %s.", r), node.Hint)
	} else {
		node.Verdict = r.notReached(node.Object)
	}
}

// hasSourceError reports an error in reading or rendering the source. Such an error does not say which revision it is about.
func hasSourceError(node *Node) bool {
	switch {
	case isKind(node.Object, kinds.Application):
		return node.Grace > 0 && judgeComparison(node.Object).Grace > 0
	case isKind(node.Object, kinds.GitRepo):
		return node.Grace == ShortGrace
	}
	return false
}

func (r Revision) notReached(obj *kube.Object) Verdict {
	verdict := waitingf("has not reached %s", r).WithHint(fmt.Sprintf(
		"Check that %s is pushed to the branch that it follows. If that branch has moved on, set revision to its latest commit.", r))
	if kube.Map(obj.Object, "spec", "sourceHydrator", "hydrateTo") != nil {
		verdict.Hint = "With hydrateTo, another tool promotes the commit. Set revision to the commit that it makes on the synced branch."
	}
	if !isKind(obj, kinds.Application) {
		return verdict
	}
	if comparison := judgeComparison(obj); comparison.State != Ready {
		verdict.Message = comparison.Text()
		verdict.Hint += " If Argo CD does not answer, check that argocd-application-controller is running."
		return verdict.Rechecking()
	}
	for _, deployment := range kube.Maps(obj.Object, "status", "history") {
		if slices.ContainsFunc(revisionsIn(deployment), r.matches) {
			// Not terminal, because a rollback to the revision may be on its way.
			return waitingf("has moved on from %s", r).FailAfter(ShortGrace).
				WithHint("It deployed that revision earlier. Set revision to the one that it is at now.")
		}
	}
	return verdict
}

// generatesFromGit reports whether obj is a set to which a commit can add Applications.
func generatesFromGit(obj *kube.Object) bool {
	return isKind(obj, kinds.ApplicationSet) && hasGitGenerator(kube.Map(obj.Object, "spec"))
}

func hasGitGenerator(parent kube.Fields) bool {
	return slices.ContainsFunc(kube.Maps(parent, "generators"), func(generator kube.Fields) bool {
		return generator["git"] != nil || hasGitGenerator(kube.Map(generator, "matrix")) || hasGitGenerator(kube.Map(generator, "merge"))
	})
}
