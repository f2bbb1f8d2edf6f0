package bootstrap

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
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
	// connected is set if spec.Cluster is the provider's connection to the registered address.
	connected bool
	// reconnected is set once the controller has been made to read the credential again.
	reconnected bool
	// requests holds, for each set, how far our request that it generate again has come.
	requests map[types.UID]request
	// unstartedSince holds when we first found each RollingSync set with an Application to sync, and no rollout.
	unstartedSince map[types.UID]time.Time
	// applications and doubts are from the latest poll: the names of those that count, and what a ready result leaves open.
	applications, doubts []string
}

type request struct {
	sent, answered bool
	refusedAt      time.Time
}

// AwaitSynced waits for the bootstrap Application and for those that ApplicationSets generate for
// the cluster, with their children. It returns their names, without the children's.
func (r Registrar) AwaitSynced(ctx context.Context, spec Spec, registered Registered) ([]string, error) {
	w := &syncedWait{
		hub: r.hub, scope: r.hub.SetScope(ctx), spec: spec, registered: registered,
		connected: !spec.External && !r.Standalone(spec) && r.clusters.Check(spec.Cluster) == nil,
		requests:  map[types.UID]request{}, unstartedSince: map[types.UID]time.Time{},
	}
	if _, err := r.hub.AwaitTree(ctx, registered.Written, w.check, w.regenerate, w.reconnect); err != nil {
		return nil, err
	}
	w.scope.WarnOfUnseen()
	if len(w.doubts) > 0 {
		r.lifecycle.Warn("Some of what Argo CD deploys to "+spec.Name+" may not be ready", strings.Join(w.doubts, "\n\n"))
	}
	slices.Sort(w.applications)
	return w.applications, nil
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
	w.applications = nil
	w.doubts = nil
	var nodes []*readiness.Node
	if app := w.registered.Application; app != nil {
		w.applications = append(w.applications, w.hub.NameOf(app))
		nodes = append(nodes, w.target(app).Check(ctx, view))
	}
	sets, err := w.sets(ctx, view)
	if err != nil {
		nodes = append(nodes, &readiness.Node{Title: "The hub's ApplicationSets", Verdict: readiness.FromError(err)})
	}
	missing := slices.Clone(w.spec.ApplicationSets)
	for _, set := range sets {
		named := slices.Contains(w.spec.ApplicationSets, set.GetName())
		if !named && (slices.Contains(w.spec.SkipApplicationSets, set.GetName()) || !w.concerns(ctx, view, set)) {
			continue
		}
		if !w.isServed(ctx, view, set) {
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

func (w *syncedWait) target(obj *kube.Object) readiness.Target {
	target := readiness.Target{Ref: clusters.RefOf(clusters.ArgoCD, obj)}
	server := argocd.ServerOf(w.registered.Secret)
	if server != kinds.InClusterServer && w.connected {
		target.Servers = map[string]string{server: w.spec.Cluster}
	}
	return target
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
