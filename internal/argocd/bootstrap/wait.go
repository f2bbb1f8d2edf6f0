package bootstrap

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// settlingTime is what a set gets to act on a registration when we may not ask it to, and so get no answer.
const settlingTime = 10 * time.Second

// syncedWait is the wait for everything that a registration sets off.
type syncedWait struct {
	hub        argocd.Hub
	scope      *argocd.SetScope
	spec       Spec
	registered Registered
	// requests holds, for each set, how far our request that it generate again has come.
	requests map[types.UID]request
	// others and doubts are from the latest poll: the sets that are not waited for, and what a ready result leaves open.
	others []*kube.Object
	doubts []string
}

type request struct {
	sent, answered bool
	refusedAt      time.Time
}

// AwaitSynced waits for the bootstrap Application and for those that ApplicationSets generate for
// the cluster, with their children. It returns their names, without the children's.
func (r Registrar) AwaitSynced(ctx context.Context, spec Spec, registered Registered) ([]string, error) {
	w := &syncedWait{hub: r.hub, scope: r.hub.SetScope(ctx), spec: spec, registered: registered, requests: map[types.UID]request{}}
	result, err := r.hub.AwaitTree(ctx, registered.Written, w.check, w.regenerate)
	if err != nil {
		return nil, err
	}
	w.scope.WarnOfUnseen()
	for _, set := range w.others {
		w.doubtOther(ctx, result.View, set)
	}
	if len(w.doubts) > 0 {
		r.lifecycle.Warn("Some of what Argo CD deploys to "+spec.Name+" may not be ready", strings.Join(w.doubts, "\n\n"))
	}
	var names []string
	for _, node := range members(result.Tree) {
		if node.Ref.Type == kinds.Application {
			names = append(names, r.hub.NameOf(node.Ref.New()))
		}
	}
	slices.Sort(names)
	return names, nil
}

// members undoes readiness.Group, in which a single member stands for the group.
func members(tree *readiness.Node) []*readiness.Node {
	if tree.Ref.Name == "" {
		return tree.Children
	}
	return []*readiness.Node{tree}
}

func (w *syncedWait) doubtf(format string, args ...any) {
	w.doubts = append(w.doubts, fmt.Sprintf(format, args...))
}

func (w *syncedWait) check(ctx context.Context, view clusters.View) *readiness.Node {
	w.others = nil
	w.doubts = nil
	var nodes []*readiness.Node
	if app := w.registered.Application; app != nil {
		nodes = append(nodes, w.checkApplication(ctx, view, app))
	}
	sets, err := w.sets(ctx, view)
	if err != nil {
		nodes = append(nodes, &readiness.Node{Title: "The hub's ApplicationSets", Verdict: readiness.FromError(err)})
	}
	missing := slices.Clone(w.spec.ApplicationSets)
	for _, set := range sets {
		named := slices.Contains(w.spec.ApplicationSets, set.GetName())
		if (!named && !argocd.Selects(set, w.registered.Secret)) || !w.isServed(ctx, view, set) {
			w.others = append(w.others, set)
			continue
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == set.GetName() })
		nodes = append(nodes, w.checkSet(ctx, view, set, named)...)
	}
	for _, name := range missing {
		if ref := w.hub.Ref(kinds.ApplicationSet, name); err == nil {
			nodes = append(nodes, readiness.Read(ref, nil, kube.NotFound(ref.Ref)))
		}
	}
	return readiness.Group("The bootstrap of "+w.spec.Cluster, nodes...)
}

// sets does without a list where the kind seems not to be served, or Argo CD's API hides it, unless something shows a set.
func (w *syncedWait) sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	sets, err := w.scope.Sets(ctx, view)
	switch class := kube.Classify(err); {
	case len(w.spec.ApplicationSets) > 0:
	case class == kube.NotYet:
		if apps, appsErr := w.scope.OfUnlistedSets(ctx, view, nil); appsErr == nil && len(apps) == 0 {
			return nil, nil
		}
	case class == kube.Forbidden && !w.hub.Transport().Can(clusters.KubernetesRBAC):
		w.doubtf("No ApplicationSet was waited for: %v. Grant the account get on applicationsets.", err)
		return nil, nil
	}
	return sets, err
}

// isServed keeps the wait from hanging on a set in a namespace that this Argo CD ignores.
func (w *syncedWait) isServed(ctx context.Context, view clusters.View, set *kube.Object) bool {
	if w.scope.Serves(set, nil) {
		return true
	}
	apps, err := w.hub.ApplicationsOf(ctx, view, set)
	if w.scope.Serves(set, apps) {
		return true
	}
	if reconciled := len(kube.Map(set.Object, "status")) > 0; reconciled && (err != nil || !w.scope.ServedByAnother(set, apps)) {
		w.doubtf("%s was not waited for, because nothing shows that this Argo CD serves its namespace.", kube.RefOf(set))
	}
	return false
}

// doubtOther reports a set that deploys to the cluster without selecting it. Nothing says when such a set
// is done, or that it is meant to be in sync by now.
func (w *syncedWait) doubtOther(ctx context.Context, view clusters.View, set *kube.Object) {
	secret := w.registered.Secret
	if argocd.Selects(set, secret) || argocd.OnlyFromClusters(set) {
		return
	}
	const next = "To wait for it, name it in application_sets."
	apps, err := w.hub.Generated(ctx, view, set, secret)
	if !w.scope.Serves(set, apps) {
		return
	}
	if len(apps) == 0 && argocd.Lists(set, secret) {
		what := "has generated no Application for it yet"
		if err != nil {
			what = "its Applications could not be read"
		}
		w.doubtf("%s names this cluster, and %s. %s", kube.RefOf(set), what, next)
	}
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return readiness.Judge(app).State == readiness.Ready })
	if len(apps) > 0 {
		w.doubtf("%s deploys to this cluster without selecting it, and these Applications of it are not ready: %s. %s",
			kube.RefOf(set), strings.Join(kube.MapSlice(apps, w.hub.NameOf), ", "), next)
	}
}

func (w *syncedWait) checkApplication(ctx context.Context, view clusters.View, app *kube.Object) *readiness.Node {
	target := readiness.Target{Ref: clusters.RefOf(clusters.ArgoCD, app)}
	server := argocd.ServerOf(w.registered.Secret)
	if server != kinds.InClusterServer && !w.spec.External && w.hub.Clusters.Check(w.spec.Cluster) == nil {
		target.Servers = map[string]string{server: w.spec.Cluster}
	}
	return target.Check(ctx, view)
}

// checkSet returns a node for each Application that set has generated for the cluster, or else one for the set.
func (w *syncedWait) checkSet(ctx context.Context, view clusters.View, set *kube.Object, named bool) []*readiness.Node {
	secret := w.registered.Secret
	node := readiness.Read(clusters.RefOf(clusters.ArgoCD, set), set, nil)
	node.Verdict = readiness.Judge(set)
	apps, err := w.hub.Generated(ctx, view, set, secret)
	certain := argocd.MustGenerate(set, secret)
	// The Applications alone cannot show that such a set has acted on this registration, so we ask the set.
	mustAsk := w.registered.replacesEarlier || !certain
	asked := w.requests[set.GetUID()]
	refused := !asked.refusedAt.IsZero()
	unconfirmed := refused && w.secretMayHaveChanged()
	if unconfirmed && (w.registered.replacesEarlier || len(apps) == 0) {
		w.doubtf("%s could not be asked to generate again, so it was given %s and then judged by the Applications that it had. "+
			"Asking needs the hub's Kubernetes API and the right to patch applicationsets. For a new cluster, naming the set in "+
			"application_sets also makes the wait last until it has an Application.", kube.RefOf(set), settlingTime)
	}
	switch {
	case err != nil:
		node.Verdict = readiness.FromError(err)
	case mustAsk && !asked.answered && !refused:
		node.Verdict = argocd.Refreshing
	case unconfirmed && time.Since(asked.refusedAt) < settlingTime:
		node.Supersede(readiness.Waiting("cannot be asked to generate again, and is given time to", ""))
	case mustAsk && node.Grace > 0 && (len(apps) == 0 || !w.failsForAnotherCluster(set)):
		// The set reports an error, so its Applications may be out of date.
	case len(apps) > 0 || (!named && !certain):
		return kube.MapSlice(apps, func(app *kube.Object) *readiness.Node { return w.checkApplication(ctx, view, app) })
	case node.State != readiness.Ready:
	case len(argocd.ClusterGenerators(set)) > 0 && !argocd.Selects(set, secret):
		node.Verdict = readiness.Waiting("does not select this cluster", "").FailAfter(readiness.ShortGrace).
			WithHint(fmt.Sprintf("Give the cluster labels that match %q.", argocd.ClusterGenerators(set)[0].Selector))
	default:
		node.Verdict = readiness.Waiting("has generated no Application for this cluster", "")
	}
	return []*readiness.Node{node}
}

// secretMayHaveChanged is false only if this run has left all that sets read as it was after a finished run.
func (w *syncedWait) secretMayHaveChanged() bool {
	return !slices.ContainsFunc(w.registered.Written, func(applied lifecycle.Applied) bool {
		return applied.Ref().Type == kube.Secret && applied.Before != nil && lifecycle.Settled(applied.Before) &&
			len(argocd.ChangedParameters(applied.Before, applied.Object)) == 0
	})
}

// failsForAnotherCluster reports whether a set's error is an invalid Application that does not name this cluster.
// The set writes the valid ones all the same.
func (w *syncedWait) failsForAnotherCluster(set *kube.Object) bool {
	name := kube.SecretValue(w.registered.Secret, "name")
	words := kube.MapSlice([]string{name, argocd.NormalizeName(name), argocd.ServerOf(w.registered.Secret)}, regexp.QuoteMeta)
	thisCluster := regexp.MustCompile(`\b(` + strings.Join(words, "|") + `)\b`)
	for _, condition := range kube.Maps(set.Object, "status", "conditions") {
		message := kube.String(condition, "message")
		if condition["type"] == "ErrorOccurred" && condition["reason"] == "ApplicationValidationError" && !thisCluster.MatchString(message) {
			w.doubtf("%s could not make all its Applications, and only those that it has made for this cluster were waited for. "+
				"It reports: %s", kube.RefOf(set), readiness.Judge(set).Text())
			return true
		}
	}
	return false
}

// regenerate is the Nudge that asks each set, once, to generate again, and notices when it has.
func (w *syncedWait) regenerate(ctx context.Context, tree *readiness.Node) {
	for _, node := range members(tree) {
		if node.Verdict != argocd.Refreshing {
			continue
		}
		uid := node.Object.GetUID()
		node.Supersede(argocd.Refreshing)
		if !w.requests[uid].sent {
			switch err := w.hub.Refresh(ctx, node.Ref.Cluster, node.Object); kube.Classify(err) {
			case kube.OK:
				w.requests[uid] = request{sent: true}
			case kube.Transient:
			default:
				w.requests[uid] = request{refusedAt: time.Now()}
			}
			continue
		}
		// The watch may not have seen our request yet, so this asks the server.
		live, err := w.hub.Clusters.Snapshot().Get(ctx, node.Ref)
		if err == nil && kube.Annotation(live, kinds.SetRefreshAnnotation) != "" {
			*node = *readiness.Read(node.Ref, live, nil)
			node.Verdict = readiness.Judge(live)
			continue
		}
		w.requests[uid] = request{sent: true, answered: err == nil}
	}
}
