package readiness

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func judgeApplicationSet(set *kube.Object) Verdict {
	if verdict := judgeGeneration(set); verdict.State != Ready {
		return verdict
	}
	if rollout, ok := firstWith(set, isTrue, "RolloutProgressing"); ok {
		return rollout.verdict()
	}
	return ReadyVerdict()
}

// judgeGeneration says whether a set has written the Applications of its current spec.
func judgeGeneration(set *kube.Object) Verdict {
	// The refresh annotation stays when generation fails, so the error has to be read first.
	if failure, ok := firstWith(set, isTrue, "ErrorOccurred"); ok {
		if strings.Contains(failure.message, "the object has been modified") {
			return failure.verdict() // The controller's write met another, and it tries again by itself.
		}
		return failure.verdict().FailAfter(ShortGrace)
	}
	if kube.Annotation(set, kinds.SetRefreshAnnotation) != "" || !conditionOf(set, "ResourcesUpToDate").present() {
		return notReconciled("argocd-applicationset-controller", "")
	}
	return allTrue(set, "ResourcesUpToDate")
}

func applicationSetChildren(w *walk, set *Node) {
	apps, ok := w.list(set, QueryOfSet(w.ctx, w.view, set.Ref.Cluster, set.Object))
	if !ok {
		return
	}
	owned := slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set.Object) })
	generated := len(owned)
	// The Applications show more than the condition RolloutProgressing, which can stay true for ever.
	set.Verdict = judgeGeneration(set.Object)
	if rollout := RolloutOf(set.Object); !rollout.Declared() {
		for _, app := range owned {
			w.attach(set, clusters.RefOf(set.Ref.Cluster, app), app, required)
		}
	} else if set.State == Ready {
		w.addRollout(set, rollout, owned)
	}
	// Argo CD's API leaves out of a list what we may not read, so the set's own record is checked too.
	for _, resource := range kube.Maps(set.Object.Object, "status", "resources") {
		name := kube.String(resource, "name")
		if set.State == Ready && !slices.ContainsFunc(apps, func(app *kube.Object) bool { return app.GetName() == name }) {
			generated++
			w.addChild(set, clusters.Ref{Cluster: set.Ref.Cluster, Ref: kinds.Application.Named(set.Ref.Namespace, name)}, required)
		}
	}
	// Under an Application, a set that matches nothing is fine: the registrations it will select
	// may themselves be waiting for that Application.
	if set.State == Ready && generated == 0 && set.parent == nil && !w.allowEmptySet {
		set.Verdict = waitingf("has generated no Applications").
			WithHint("Check that its generators match something, such as the labels of a registered cluster.")
	}
}
