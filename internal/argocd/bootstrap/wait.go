package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// syncedWait is the wait for everything that a registration sets off.
type syncedWait struct {
	hub        argocd.Hub
	spec       Spec
	registered Registered
	// asked and answered hold the sets that we told to generate again, and those that have done so.
	asked, answered map[string]bool
}

// AwaitSynced waits for the bootstrap Application and for those that ApplicationSets generate for
// the cluster, with their children. It returns their names, without the children's.
func (r Registrar) AwaitSynced(ctx context.Context, spec Spec, registered Registered) ([]string, error) {
	w := &syncedWait{hub: r.hub, spec: spec, registered: registered, asked: map[string]bool{}, answered: map[string]bool{}}
	result, err := r.waiter.Until(ctx, w.check, w.regenerate, r.hub.RefreshAndRetry(registered.Written...))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range members(result.Tree) {
		if node.Ref.Type == kinds.Application {
			names = append(names, node.Ref.Name)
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

func (w *syncedWait) check(ctx context.Context, view clusters.View) *readiness.Node {
	var nodes []*readiness.Node
	if app := w.registered.Application; app != nil {
		nodes = append(nodes, w.checkApplication(ctx, view, app))
	}
	sets, err := w.hub.Sets(ctx, view)
	if err != nil {
		nodes = append(nodes, &readiness.Node{Title: "The hub's ApplicationSets", Verdict: readiness.FromError(err)})
	}
	for _, name := range w.spec.ApplicationSets {
		if err == nil && !slices.ContainsFunc(sets, func(set *kube.Object) bool { return set.GetName() == name }) {
			ref := w.hub.Ref(kinds.ApplicationSet, name)
			nodes = append(nodes, readiness.Read(ref, nil, kube.NotFound(ref.Ref)))
		}
	}
	for _, set := range sets {
		if named := slices.Contains(w.spec.ApplicationSets, set.GetName()); named || argocd.Selects(set, w.registered.Secret) {
			nodes = append(nodes, w.checkSet(ctx, view, set, named)...)
		}
	}
	return readiness.Group("The bootstrap of "+w.spec.Cluster, nodes...)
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
	switch {
	case err != nil:
		node.Verdict = readiness.FromError(err)
	case mustAsk && !w.answered[set.GetName()]:
		node.Verdict = argocd.Refreshing
	case mustAsk && node.Grace > 0:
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

// regenerate is the Nudge that asks each set, once, to generate again, and notices when it has.
func (w *syncedWait) regenerate(ctx context.Context, tree *readiness.Node) {
	for _, node := range members(tree) {
		if node.Verdict != argocd.Refreshing {
			continue
		}
		name := node.Ref.Name
		node.Supersede(argocd.Refreshing)
		if !w.asked[name] {
			err := w.hub.Refresh(ctx, node.Ref.Cluster, node.Object)
			w.asked[name] = err == nil
			// An identity that may only read sets goes by what they have generated so far.
			w.answered[name] = err != nil && kube.Classify(err) != kube.Transient
			continue
		}
		// The watch may not have seen our request yet, so this asks the server.
		live, err := w.hub.Clusters.Snapshot().Get(ctx, node.Ref)
		if err == nil && kube.Annotation(live, kinds.SetRefreshAnnotation) != "" {
			*node = *readiness.Read(node.Ref, live, nil)
			node.Verdict = readiness.Judge(live)
			continue
		}
		w.answered[name] = err == nil
	}
}
