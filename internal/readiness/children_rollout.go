package readiness

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CheckRolloutTo judges the wanted ones among the apps of a RollingSync set. Earlier steps count only while they
// hold one of those up. Of the target, it uses the cluster and Servers.
func (t Target) CheckRolloutTo(ctx context.Context, view clusters.View, set *kube.Object, apps, wanted []*kube.Object) *Node {
	r := RolloutOf(set)
	shown := slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool {
		return !slices.ContainsFunc(wanted, func(other *kube.Object) bool {
			return other.GetName() == app.GetName() || (r.Started() && awaitsSync(other) && r.StepOf(app) < r.StepOf(other))
		})
	})
	node := Read(t.Ref, set, nil)
	node.Verdict = ReadyVerdict()
	w := walk{ctx: ctx, view: view, servers: t.Servers, seen: map[clusters.Ref]weight{node.Ref: required}, unreachable: map[string]error{}}
	w.addRollout(node, r, shown)
	return node
}

// addRollout adds the Applications of a set that is otherwise ready. The first step that is not done decides:
// the later ones are out of sync by design, so nothing about them is a cause yet.
func (w *walk) addRollout(set *Node, r Rollout, apps []*kube.Object) {
	if !r.Started() {
		w.addUnstarted(set, r, apps)
		return
	}
	groups := r.inSteps(apps)
	current := -1
	for step, group := range groups {
		for _, app := range group {
			ref := clusters.RefOf(set.Ref.Cluster, app)
			if current >= 0 && current < step {
				set.add(queued(ref, app, current))
			} else if node := w.attach(set, ref, app, required); node != nil {
				if step < len(r.steps) {
					node.Title = fmt.Sprintf("Step %d of %d, %s", step+1, len(r.steps), node.Name())
				}
				if node.Verdict = r.judgeInStep(node, groups); node.Outcome() != Ready {
					current = step
				}
			}
		}
	}
}

// queued is an Application of a later step. It is not judged, and is in the tree so that a wait can refresh it.
func queued(ref clusters.Ref, app *kube.Object, behind int) *Node {
	node := Read(ref, app, nil)
	node.explainOnly = true
	node.Verdict = Verdict{State: Ready, Reason: fmt.Sprintf("comes after step %d", behind+1)}
	return node
}

func (w *walk) addUnstarted(set *Node, r Rollout, apps []*kube.Object) {
	for _, app := range apps {
		node := w.attach(set, clusters.RefOf(set.Ref.Cluster, app), app, required)
		if node != nil && r.AwaitsPerson(app, apps) {
			node.Verdict = Waiting("OutOfSync", "the set's controller has started no rollout, so progressive syncs seem to be off").
				FailAfter(ShortGrace).WithHint(ProgressiveSyncsHint)
		}
	}
}

// judgeInStep corrects the verdict on an Application whose turn it is.
func (r Rollout) judgeInStep(node *Node, groups [][]*kube.Object) Verdict {
	app := node.Object
	step := r.StepOf(app)
	switch {
	case node.State == Ready:
		return r.judgeReadyInStep(node, groups)
	case !outdated(app):
		return node.Verdict
	case awaitsSync(app) && step == len(r.steps):
		return Waiting("OutOfSync", "no step of the rollout selects it").FailAfter(ShortGrace).WithHint(
			"Steps select by the labels of the Application, not by those of its cluster. Label it in the set's template, or add a step.")
	case r.maxUpdate(step, 1) == 0:
		if awaitsSync(app) && !SyncFailed(app) {
			return Waiting("OutOfSync", fmt.Sprintf("step %d has maxUpdate 0, so it waits for a person", step+1)).
				WithHint("Sync it in Argo CD or with the idp_argocd_sync action, and the rollout goes on.")
		}
		return node.Verdict
	case SyncFailed(app):
		if rejection, found := Rejection(app); found {
			return rejection
		}
		// The controller asks for the next sync at once, which would hide each failure.
		state := kube.Map(app.Object, "status", "operationState")
		return Verdict{Reason: "sync " + lastPhase(app), Message: kube.String(state, "message")}.FailAfter(ShortGrace).
			WithHint("The set's controller keeps trying, and holds the next step back. Push a fix or correct the cause, and apply again.")
	case awaitsSync(app) && r.blocksItself(app):
		return Waiting("OutOfSync", "more than one step selects it, and the later one waits for the earlier").FailAfter(ShortGrace).
			WithHint("Change the steps so that each Application is in one.")
	}
	return r.judgeOutdated(node)
}

// judgeOutdated is for an Application that the controller is syncing, or is about to.
func (r Rollout) judgeOutdated(node *Node) Verdict {
	app := node.Object
	verdict := outOfSync("OutOfSync", kube.Map(app.Object, "status"), r.pruning())
	switch {
	case verdict.Grace > 0 && lastPhase(app) == "Succeeded":
		return verdict
	case awaitsSync(app):
		return Waiting("OutOfSync", "waits for the set's controller to sync it").Rechecking().WithHint(
			"The step's maxUpdate may be used up. Otherwise, check that argocd-applicationset-controller runs with progressive syncs.")
	case node.State == Pending && node.Grace == 0:
		return node.Rechecking()
	}
	return node.Verdict
}

// blocksItself reports whether the last step that selects app, which is the one that syncs it, follows another that does.
func (r Rollout) blocksItself(app *kube.Object) bool {
	for step := len(r.steps) - 1; step > 0; step-- {
		if stepSelects(r.steps[step], app) {
			return stepSelects(r.steps[step-1], app)
		}
	}
	return false
}

func (r Rollout) judgeReadyInStep(node *Node, groups [][]*kube.Object) Verdict {
	app := node.Object
	step := r.StepOf(app)
	switch {
	case step == len(r.steps), r.Ignored(app):
	case !r.stranded(app):
		if r.progress[app.GetName()] != "Healthy" {
			return waitingf("the rollout has not counted it as healthy yet").WithHint("Check that argocd-applicationset-controller is running.")
		}
	case !r.heldUpByStranded(groups, step):
	case reportsSuspended(app):
		return Waiting("holds up the rollout", "it is Suspended, which the set's controller does not accept").WithHint(
			"Resume it, or annotate the suspended object with " + ignoreHealthAnnotation + `: "true".`)
	default:
		return Waiting("holds up the rollout", "it is in sync, but has no successful sync on record").FailAfter(ShortGrace).
			WithHint("The set's controller will neither sync it nor go past it. Sync it once, in Argo CD or with the idp_argocd_sync action.")
	}
	return node.Verdict
}

// heldUpByStranded reports whether the stranded Applications of a step keep another from being synced.
func (r Rollout) heldUpByStranded(groups [][]*kube.Object, step int) bool {
	group := groups[step]
	slotsTaken := len(slices.DeleteFunc(slices.Clone(group), func(app *kube.Object) bool { return !r.stranded(app) }))
	if limit := r.maxUpdate(step, len(group)); limit > 0 && slotsTaken >= limit && slices.ContainsFunc(group, awaitsSync) {
		return true
	}
	for _, next := range groups[step+1 : len(r.steps)] {
		if len(next) > 0 {
			return slices.ContainsFunc(next, awaitsSync)
		}
	}
	return false
}
