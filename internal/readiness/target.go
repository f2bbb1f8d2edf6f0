package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Target is one named object, or the objects that a selector matches, and what ready means for them.
type Target struct {
	// Ref has no name when the target is a selector.
	clusters.Ref
	// UID, if set, makes any other object of that name a failure.
	UID      types.UID
	Selector string
	// MinReady is how many matches must be ready. Zero means all, and at least one.
	MinReady int
	// Revision, if set, is what the target's Applications and GitRepos must be at.
	Revision Revision

	Conditions map[string]string
	ReadyWhen  *Expression
	FailedWhen *Expression
	Outputs    map[string]*Expression

	// Servers maps URLs that only Argo CD uses to the provider's names for those clusters.
	Servers map[string]string
	// AllowEmptySet accepts an ApplicationSet that has generated nothing.
	AllowEmptySet bool
	// Plane is for a ControlPlane that has just been written.
	Plane PlaneWrite
}

// Targets is the Check that all of targets are ready.
func Targets(targets ...Target) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		nodes := make([]*Node, len(targets))
		for i, target := range targets {
			nodes[i] = target.Check(ctx, view)
		}
		return Group(fmt.Sprintf("The set of %d targets", len(targets)), nodes...)
	}
}

// Check judges the target once. It is a Check.
func (t Target) Check(ctx context.Context, view clusters.View) *Node {
	if t.Name == "" {
		return t.checkMatches(ctx, view)
	}
	obj, err := view.Get(ctx, t.Ref)
	node := Read(t.Ref, obj, err)
	switch {
	case err != nil:
		if t.UID != "" && kube.Classify(err) == kube.Gone {
			// It existed when its UID was read, and that UID cannot come back.
			node.Verdict = waitingf("was deleted").Terminal().WithHint("Run apply again to create it.")
			node.deleted = true
		}
	case t.UID != "" && obj.GetUID() != t.UID:
		node.Verdict = waitingf("was replaced by another object of the same name").Terminal().WithHint("Run plan again to see what changed.")
	default:
		t.judge(ctx, view, node)
		t.Revision.require(node)
	}
	return node
}

func (t Target) checkMatches(ctx context.Context, view clusters.View) *Node {
	title := fmt.Sprintf("%s matching %q", t.Kind, t.Selector)
	if t.Namespace != "" {
		title += " in namespace " + t.Namespace
	}
	group := &Node{Title: title, Ref: t.Ref, quorum: t.MinReady}
	objects, err := view.List(ctx, t.Cluster, kube.Query{Type: t.Type, Namespace: t.Namespace, Labels: t.Selector})
	if err != nil {
		group.Verdict = FromError(err)
		return group
	}
	for _, obj := range objects {
		node := Read(t.Ref, obj, nil)
		t.judge(ctx, view, node)
		group.Children = append(group.Children, node)
	}
	t.requireRevisionOfMatches(group)
	ready := 0
	for _, node := range group.Children {
		if node.Outcome() == Ready {
			ready++
		}
	}
	group.Verdict = waitingf("%d of %d ready, %d needed", ready, len(objects), cmp.Or(t.MinReady, len(objects)))
	if len(objects) == 0 {
		group.Verdict = waitingf("nothing matches").WithHint("Check the selector and the namespace.")
	} else {
		group.State = Ready // The quorum decides.
	}
	return group
}

// requireRevisionOfMatches takes the matches as one tree. Under a quorum each stands alone, or those
// from other repositories could fill it.
func (t Target) requireRevisionOfMatches(group *Node) {
	if t.MinReady == 0 && t.Revision.isPossibleIn(group) {
		t.Revision.require(group)
		return
	}
	for _, match := range group.Children {
		t.Revision.require(match)
	}
}

func (t Target) judge(ctx context.Context, view clusters.View, node *Node) {
	obj := node.Object
	// Expressions are not asked about a stale status, unless they take care of that themselves.
	staleVerdict, stale := staleStatus(obj)
	switch {
	case obj.GetDeletionTimestamp() != nil:
		node.Verdict = beingDeleted(obj)
		return
	case t.ReadyWhen == nil:
		w := walk{
			ctx: ctx, view: view, servers: t.Servers, allowEmptySet: t.AllowEmptySet, plane: t.Plane,
			seen: map[clusters.Ref]weight{node.Ref: required}, unreachable: map[string]error{},
		}
		w.judge(node)
	case stale && !t.ReadyWhen.readsGeneration():
		node.Verdict = staleVerdict
	default:
		node.Verdict = t.ReadyWhen.readyVerdict(obj)
	}
	if node.State == Ready || t.conditionsAreTheEvidence(obj) {
		node.Verdict = t.judgeConditions(obj)
	}
	if t.FailedWhen != nil && (!stale || t.FailedWhen.readsGeneration()) {
		if verdict, failed := t.FailedWhen.failedVerdict(obj); failed {
			node.Verdict = verdict
		}
	}
	if node.State == Ready {
		node.Values, node.Verdict = Outputs(obj, t.Outputs)
	}
}

// conditionsAreTheEvidence reports whether the conditions that the user names replace the rule, and do not just add to it.
func (t Target) conditionsAreTheEvidence(obj *kube.Object) bool {
	return len(t.Conditions) > 0 && t.ReadyWhen == nil && ruleFor(obj).yieldsToConditions && judgeConditions(obj).noEvidence
}

func (t Target) judgeConditions(obj *kube.Object) Verdict {
	for _, kind := range slices.Sorted(maps.Keys(t.Conditions)) {
		if c := conditionOf(obj, kind); !c.is(t.Conditions[kind]) {
			return c.verdict()
		}
	}
	return ReadyVerdict()
}

// Gone is the Check that the object with this UID no longer exists.
func Gone(ref clusters.Ref, uid types.UID) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		obj, err := view.Get(ctx, ref)
		node := Read(ref, obj, err)
		switch {
		case clusters.IsGone(err), err == nil && obj.GetUID() != uid:
			node.Verdict = ReadyVerdict()
		case err != nil:
		case obj.GetDeletionTimestamp() == nil:
			node.Verdict = waitingf("still exists")
		default:
			node.Verdict = beingDeleted(obj).WithHint(
				"The controller that owns the finalizer has to finish. The provider does not remove finalizers, because that abandons what they guard.")
			node.Message = joinNonEmpty("; ", node.Message, deletionObstacle(obj))
		}
		return node
	}
}

// APIReachable is the Check that a cluster's API answers and accepts our credential.
func APIReachable(cluster string) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		_, err := view.Get(kube.AsProbe(ctx), clusters.Ref{Cluster: cluster, Ref: kube.Namespace.Named("", "default")})
		node := &Node{Title: "The API of cluster " + cluster, Verdict: ReadyVerdict()}
		if class := kube.Classify(err); err != nil && class != kube.Gone && class != kube.Unsupported && !refusedByOwnRBAC(err) {
			node.Verdict = FromError(err)
		}
		if node.State != Ready && kube.Classify(err) == kube.Forbidden {
			node.Hint = "The request was anonymous, or a Space or a gateway in front of the cluster refused it. " +
				"Check the connection's credential, and that it may enter this cluster."
		}
		return node
	}
}

// OwnKubeconfigWritten waits for the kubeconfig that was made for a derived cluster. A control plane can answer through
// the router before Spaces has written that. Any other error is left to the caller, which reads the kubeconfig next.
func OwnKubeconfigWritten(cluster string) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		node := &Node{Title: "The credential for cluster " + cluster, Verdict: ReadyVerdict()}
		if _, err := view.OwnKubeconfig(ctx, cluster); kube.Classify(err) == kube.NotYet {
			node.Verdict = Waiting("is missing", err.Error()).FailAfter(LongGrace)
		}
		return node
	}
}

// refusedByOwnRBAC reports whether the cluster itself, knowing who we are, has refused to show a namespace.
func refusedByOwnRBAC(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || kube.Classify(err) != kube.Forbidden || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	status := refusal.Status()
	return status.Details != nil && status.Details.Kind == "namespaces" && !strings.Contains(status.Message, `"system:anonymous"`)
}
