package readiness

import (
	"context"
	"fmt"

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
	plane         PlaneWrite
	seen          map[clusters.Ref]weight
	// unreachable holds the error of each cluster that did not answer. It is not asked again, so it costs one timeout.
	unreachable map[string]error
}

// judge applies the built-in rule to a node that has an object, and adds its children.
func (w *walk) judge(node *Node) {
	node.Verdict = Judge(node.Object)
	if node.noEvidence && node.Object.Object["status"] == nil {
		w.judgeByDefinition(node)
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

// judgeByDefinition makes an object ready if its CRD shows that it could never have a status.
func (w *walk) judgeByDefinition(node *Node) {
	crd, err := w.get(clusters.Ref{Cluster: node.Ref.Cluster, Ref: kube.DefinitionOf(node.Ref.Type)})
	switch {
	case err == nil && definesNoStatus(crd, node.Object):
		node.Verdict = ReadyVerdict()
	case err != nil && kube.Classify(err) != kube.Gone:
		node.Message = "its CRD, which says whether it ever has one, cannot be read: " + err.Error()
	}
}

func definesNoStatus(crd, obj *kube.Object) bool {
	gvk := obj.GroupVersionKind()
	if kube.String(crd.Object, "spec", "names", "kind") != gvk.Kind {
		return false
	}
	for _, version := range kube.Maps(crd.Object, "spec", "versions") {
		if schema := kube.Map(version, "schema", "openAPIV3Schema"); kube.String(version, "name") == gvk.Version {
			return kube.Value(schema, "properties", "status") == nil && !kube.Bool(schema, "x-kubernetes-preserve-unknown-fields")
		}
	}
	return false
}

func (w *walk) get(ref clusters.Ref) (*kube.Object, error) {
	if err := w.unreachable[ref.Cluster]; err != nil {
		return nil, err
	}
	obj, err := w.view.Get(w.ctx, ref)
	if kube.IsUnreachable(err) || kube.Classify(err) == kube.Transient {
		w.unreachable[ref.Cluster] = err
	}
	return obj, err
}

// addChild reads a child and adds it. It reports whether the server has said what became of it.
func (w *walk) addChild(parent *Node, ref clusters.Ref, wanted weight) bool {
	obj, err := w.get(ref)
	if err == nil {
		w.attach(parent, ref, obj, wanted)
		return true
	}
	node := w.unreadChild(parent, ref, err)
	// Only its content shows whether an optional child counts, so it counts until it is read. Kubernetes' own kinds never do.
	if wanted == optional && isBuiltIn(ref.GroupKind().Group) {
		node.explainOnly = true
		node.skipped = node.skipped && parent.State != Ready
	}
	parent.add(node)
	return kube.Classify(err) == kube.Gone
}

// list reads candidates for required children.
func (w *walk) list(parent *Node, query kube.Query) ([]*kube.Object, bool) {
	objects, err := w.view.List(w.ctx, parent.Ref.Cluster, query)
	if err != nil {
		parent.AddUnread(fmt.Sprintf("The %s objects of %s", query.Kind, parent.Name()), err)
	}
	return objects, err == nil
}

// attach judges a child. It returns nil for one that its parent ignores, or that is already in the tree, which ends cycles.
func (w *walk) attach(parent *Node, ref clusters.Ref, obj *kube.Object, wanted weight) *Node {
	node := Read(ref, obj, nil)
	if ruleFor(obj).alwaysCounts {
		wanted = required
	}
	if w.seen[node.Ref] >= wanted || ignoredByApplication(parent, obj) {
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
