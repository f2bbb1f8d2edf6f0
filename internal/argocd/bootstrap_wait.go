package argocd

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// bootstrapWait is the wait for everything that a registration sets off.
type bootstrapWait struct {
	Hub
	Bootstrap
	written Written
	// asked and answered hold the sets that we told to generate again, and those that have done so.
	asked, answered map[string]bool
	// applications are those of the last look.
	applications []string
}

// AwaitSynced waits for the bootstrap Application and for those that ApplicationSets generate for
// the cluster, with their children. It returns the names of the former two.
func (h Hub) AwaitSynced(ctx context.Context, b Bootstrap, written Written) ([]string, error) {
	w := &bootstrapWait{Hub: h, Bootstrap: b, written: written, asked: map[string]bool{}, answered: map[string]bool{}}
	var refreshed []*kube.Object
	if b.ApplicationInGit {
		h.GitOwned = written.Application.GetUID()
	} else if written.Application != nil {
		refreshed = append(refreshed, written.Application)
	}
	_, err := h.Until(ctx, h.Converge(w.look, refreshed...))
	slices.Sort(w.applications)
	return w.applications, err
}

func (w *bootstrapWait) look(ctx context.Context, view clusters.View) *readiness.Node {
	w.applications = nil
	var nodes []*readiness.Node
	if app := w.written.Application; app != nil {
		nodes = append(nodes, w.lookAtApplication(ctx, view, app))
	}
	sets, err := w.Sets(ctx, view)
	if err != nil {
		nodes = append(nodes, &readiness.Node{Title: "The hub's ApplicationSets", Verdict: readiness.FromError(err)})
	}
	for _, name := range w.ApplicationSets {
		if err == nil && !slices.ContainsFunc(sets, func(set *kube.Object) bool { return set.GetName() == name }) {
			ref := w.Ref(kinds.ApplicationSet, name)
			nodes = append(nodes, readiness.Read(ref, nil, kube.NotFound(ref.Ref)))
		}
	}
	for _, set := range sets {
		if named := slices.Contains(w.ApplicationSets, set.GetName()); named || Selects(set, w.written.Secret) {
			nodes = append(nodes, w.lookAtSet(ctx, view, set, named)...)
		}
	}
	return readiness.Group(fmt.Sprintf("The bootstrap of %s", w.Cluster), nodes...)
}

func (w *bootstrapWait) lookAtApplication(ctx context.Context, view clusters.View, app *kube.Object) *readiness.Node {
	w.applications = append(w.applications, app.GetName())
	target := readiness.Target{Ref: clusters.RefOf(clusters.ArgoCD, app)}
	if server := ServerOf(w.written.Secret); server != kinds.InClusterServer && w.Clusters.Check(w.Cluster) == nil && !w.External {
		target.Servers = map[string]string{server: w.Cluster}
	}
	return target.Check(ctx, view)
}

func (w *bootstrapWait) lookAtSet(ctx context.Context, view clusters.View, set *kube.Object, named bool) []*readiness.Node {
	node := readiness.Read(clusters.RefOf(clusters.ArgoCD, set), set, nil)
	apps, err := w.generated(ctx, view, set, w.written.Secret)
	if err != nil {
		node.Verdict = readiness.FromError(err)
		return []*readiness.Node{node}
	}
	certain := mustGenerate(set, w.written.Secret)
	// Where we cannot tell from the Applications that the set has done all for this registration, we ask it.
	if w.written.Changed || !certain {
		if !w.regenerated(ctx, node) {
			return []*readiness.Node{node}
		}
		if node.Verdict = readiness.Judge(set); node.Grace > 0 {
			return []*readiness.Node{node}
		}
	}
	if len(apps) > 0 || (!named && !certain) {
		return mapSlice(apps, func(app *kube.Object) *readiness.Node { return w.lookAtApplication(ctx, view, app) })
	}
	if node.Verdict = readiness.Judge(set); node.State == readiness.Ready {
		node.Verdict = readiness.Waiting("has generated no Application for this cluster", "")
		if len(clusterGenerators(set)) > 0 && !Selects(set, w.written.Secret) {
			node.Verdict = readiness.Waiting("does not select this cluster", "").FailAfter(readiness.ShortGrace).
				WithHint(fmt.Sprintf("Give the cluster labels that match %q.", clusterGenerators(set)[0].selector))
		}
	}
	return []*readiness.Node{node}
}

// regenerated asks a set once to generate again, and reports whether it has. If not, node says why.
func (w *bootstrapWait) regenerated(ctx context.Context, node *readiness.Node) bool {
	name := node.Ref.Name
	switch {
	case w.answered[name]:
	case !w.asked[name]:
		err := w.refresh(ctx, clusters.ArgoCD, node.Object)
		w.asked[name] = err == nil
		// An identity that may only read sets goes by what they have generated so far.
		w.answered[name] = err != nil && kube.Classify(err) != kube.Transient
		node.Supersede(readiness.Waiting("asking Argo CD to look again", ""))
	default:
		// Read past the watch, which may not have seen our request yet.
		live, err := w.Clusters.Snapshot().Get(ctx, node.Ref)
		if err == nil && kube.Annotation(live, kinds.SetRefreshAnnotation) != "" {
			node.Verdict = readiness.Judge(live)
			return false
		}
		w.answered[name] = err == nil
		node.Supersede(readiness.Waiting("asking Argo CD to look again", ""))
	}
	return w.answered[name]
}
