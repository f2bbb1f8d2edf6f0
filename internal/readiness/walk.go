package readiness

import (
	"context"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const maxDepth = 16

// weight says whether a child's verdict counts towards its parent's.
type weight int

const (
	// optional children count only if their kind's rule sets alwaysCounts. Otherwise they only appear in explanations.
	optional weight = iota + 1
	required
)

// walk builds the tree of the objects that one target depends on.
type walk struct {
	ctx  context.Context //nolint:containedctx // A walk lives for one call, and every step of it reads.
	view clusters.View
	// servers names clusters that Argo CD reaches at another URL than the provider does.
	servers       map[string]string
	allowEmptySet bool
	seen          map[clusters.Ref]weight
	// unreachable holds the clusters that did not answer. They are not asked again, so each costs one timeout.
	unreachable map[string]bool
}

// judge applies the built-in rule to a node that has an object, and adds its children.
func (w *walk) judge(node *Node) {
	node.Verdict = Judge(node.Object)
	if node.noEvidence && node.Object.Object["status"] == nil && w.hasNoStatusByDesign(node) {
		node.Verdict = ReadyVerdict()
	}
	addChildren := ruleFor(node.Object).children
	if addChildren == nil || node.Object.GetDeletionTimestamp() != nil {
		return
	}
	if node.depth() >= maxDepth {
		node.Verdict = waitingf("is nested more than %d levels deep", maxDepth).Terminal().WithHint("Gate on an object nearer the leaves.")
		return
	}
	addChildren(w, node)
	if node.State == Ready {
		return
	}
	// A parent that is still working may be about to fix or remove a failed child.
	for below := range node.All() {
		if below != node && below.State == Failed {
			below.Verdict = below.FailAfter(ShortGrace)
		}
	}
}

func (n *Node) depth() int {
	if n.parent == nil {
		return 0
	}
	return n.parent.depth() + 1
}

// hasNoStatusByDesign asks the CRD whether a status could ever be stored.
func (w *walk) hasNoStatusByDesign(node *Node) bool {
	gvk := node.Object.GroupVersionKind()
	crd, err := w.view.Get(w.ctx, clusters.Ref{Cluster: node.Ref.Cluster, Ref: kube.DefinitionOf(node.Ref.Type)})
	if err != nil || kube.String(crd.Object, "spec", "names", "kind") != gvk.Kind {
		return false
	}
	for _, version := range kube.Maps(crd.Object, "spec", "versions") {
		if schema := kube.Map(version, "schema", "openAPIV3Schema"); kube.String(version, "name") == gvk.Version {
			return kube.Value(schema, "properties", "status") == nil && !kube.Bool(schema, "x-kubernetes-preserve-unknown-fields")
		}
	}
	return false
}

// addRequired adds a child that must be ready.
func (w *walk) addRequired(parent *Node, ref clusters.Ref) {
	obj, err := w.view.Get(w.ctx, ref)
	if err != nil {
		parent.add(unreadable(Read(ref, nil, err), err))
		return
	}
	w.attach(parent, ref, obj, required)
}

// list reads candidates for required children.
func (w *walk) list(parent *Node, query kube.Query) ([]*kube.Object, bool) {
	objects, err := w.view.List(w.ctx, parent.Ref.Cluster, query)
	if err != nil {
		parent.add(unreadable(&Node{Title: "its " + query.Kind + " objects", Verdict: FromError(err)}, err))
	}
	return objects, err == nil
}

func unreadable(node *Node, err error) *Node {
	if kube.Classify(err) == kube.Forbidden {
		node.explainOnly, node.skipped, node.Grace = true, true, 0
	}
	return node
}

// addOptional adds a child that may count, and reports whether its cluster answered.
func (w *walk) addOptional(parent *Node, ref clusters.Ref) bool {
	if w.unreachable[ref.Cluster] {
		return false
	}
	obj, err := w.view.Get(w.ctx, ref)
	if err == nil {
		w.attach(parent, ref, obj, optional)
		return true
	}
	if kube.Classify(err) == kube.Unsupported {
		return false // Argo CD's API shows nothing of the hub but Argo CD's own objects.
	}
	node, class := unreadable(Read(ref, nil, err), err), kube.Classify(err)
	answered := class == kube.Gone || class == kube.NotYet || class == kube.Forbidden
	// A short outage must not hide a child that counts. But a cluster that has never answered us may be one
	// that only Argo CD can reach.
	reached := ref.Cluster == parent.Ref.Cluster || slices.Contains(slices.Collect(maps.Values(w.servers)), ref.Cluster) || !kube.IsUnreachable(err)
	node.explainOnly = class != kube.Transient || !reached
	if !answered && ref.Cluster != parent.Ref.Cluster {
		w.unreachable[ref.Cluster], node.skipped = true, node.explainOnly
	}
	parent.add(node)
	return answered && class != kube.Forbidden
}

// attach judges a child. It returns nil for one that is already in the tree, which ends cycles.
func (w *walk) attach(parent *Node, ref clusters.Ref, obj *kube.Object, wanted weight) *Node {
	node := Read(ref, obj, nil)
	if ruleFor(obj).alwaysCounts {
		wanted = required
	}
	if w.seen[node.Ref] >= wanted {
		return nil
	}
	w.seen[node.Ref] = wanted
	node.explainOnly = wanted != required
	parent.add(node)
	w.judge(node)
	if node.explainOnly && node.noEvidence {
		node.Verdict = ReadyVerdict() // It has nothing to explain.
	}
	return node
}
