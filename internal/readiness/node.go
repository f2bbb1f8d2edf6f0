package readiness

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Node is one object, or a group of them, with what it depends on. Its Verdict is about itself;
// Outcome adds its children.
type Node struct {
	Verdict
	// Ref and Object are zero for a group. Object is nil for something that could not be read.
	Ref    clusters.Ref
	Object *kube.Object
	// Title replaces the object's name in explanations.
	Title    string
	Children []*Node
	// Values holds a target's outputs once it is ready.
	Values map[string]string
	// Lag is set only under a target that has a revision.
	Lag Lag

	parent *Node
	// quorum is how many children must be ready. Zero means all.
	quorum int
	// explainOnly nodes explain a problem, and never decide the outcome.
	explainOnly bool
	// skipped marks a child that would count if we were able to read it.
	skipped bool
	// deleted marks a target that the server says is gone for good.
	deleted bool
	// heldBack marks a node that counts as ready only because a pause keeps it from going further.
	heldBack bool
	// caveat is what a wait that passes has to warn of.
	caveat string
	// provesSpec means that the rule has seen the current spec in effect, so no other sign of the controller is needed.
	provesSpec bool
	// pollAt asks the wait to poll again by then, whether or not anything changes.
	pollAt time.Time
	events []string
}

// Group is ready when all its members are. One member stands for itself.
func Group(title string, members ...*Node) *Node {
	if len(members) == 1 {
		return members[0]
	}
	return &Node{Title: title, Verdict: ReadyVerdict(), Children: members}
}

// Read is the node for the result of reading ref, with a verdict only if that failed.
func Read(ref clusters.Ref, obj *kube.Object, err error) *Node {
	if err != nil {
		return &Node{Ref: ref, Verdict: FromError(err)}
	}
	return &Node{Ref: clusters.RefOf(ref.Cluster, obj), Object: obj}
}

// CheckObject is the Check that reads one object, and gives it to judge in place of its kind's rule.
func CheckObject(ref clusters.Ref, judge func(*kube.Object) Verdict) Check {
	return func(ctx context.Context, view clusters.View) *Node {
		obj, err := view.Get(ctx, ref)
		node := Read(ref, obj, err)
		if err == nil {
			node.Verdict = judge(obj)
		}
		return node
	}
}

func (n *Node) add(child *Node) {
	child.parent = n
	n.Children = append(n.Children, child)
}

// Supersede replaces what is known of a node, and of its children, after the caller has acted on it.
func (n *Node) Supersede(verdict Verdict) {
	const pause = 250 * time.Millisecond
	n.Verdict = verdict
	n.Children = nil
	n.PollAt(time.Now().Add(pause))
}

// PollAt makes the wait poll again by then, even if nothing changes.
func (n *Node) PollAt(at time.Time) { n.pollAt = earliest(n.pollAt, at) }

// Name is how explanations call the node.
func (n *Node) Name() string { return oneLine(cmp.Or(n.Title, n.Ref.String())) }

// Outcome combines the node's verdict with those of the children that count.
func (n *Node) Outcome() State {
	var counts [Failed + 1]int
	for _, child := range n.Children {
		if !child.explainOnly {
			counts[child.Outcome()]++
		}
	}
	total := counts[Pending] + counts[Ready] + counts[Failed]
	needed := cmp.Or(n.quorum, total)
	switch {
	// Below its quorum a selector is still gaining matches, so failures prove nothing yet.
	case n.State == Failed, total >= needed && total-counts[Failed] < needed:
		return Failed
	case n.State == Ready && counts[Ready] >= needed:
		return Ready
	}
	return Pending
}

// All yields the node and everything under it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.visit(yield) }
}

func (n *Node) visit(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !child.visit(yield) {
			return false
		}
	}
	return true
}
