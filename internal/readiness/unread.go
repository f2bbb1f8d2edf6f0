package readiness

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Whatever a tree depends on and could not read takes one of two forms. It is pending if a later read may
// succeed. It is unchecked, which lets the wait pass with a warning, if we are not able to read it at all.

// unread is the node for a child whose read failed with err.
func unread(child *Node, err error) *Node {
	if class := kube.Classify(err); class == kube.Forbidden || class == kube.Unsupported {
		return unchecked(child, err.Error())
	}
	child.Verdict = FromError(err)
	if child.State == Failed {
		// A gateway's error page says nothing about the child, and may be gone at the next poll.
		child.Verdict = child.FailAfter(LongGrace)
	}
	return child
}

func unchecked(child *Node, why string) *Node {
	child.Verdict = Verdict{Reason: "cannot be read", Message: why, unread: true}
	child.explainOnly = true
	child.skipped = true
	return child
}

// unreadElsewhere is unread for a cluster that only an Application's destination has led us to. Argo CD
// may be the only one that has a route to it, or a credential for it.
func unreadElsewhere(child *Node, err error) *Node {
	noConnection := errors.Is(err, clusters.ErrUnusable) || errors.Is(err, clusters.ErrUnknown) ||
		errors.Is(err, clusters.ErrNoConnectionSecret)
	if noConnection || kube.IsUnreachable(err) || kube.Classify(err) == kube.Untrusted {
		return unchecked(child, err.Error())
	}
	return unread(child, err)
}

// unreadChild chooses between unread and unreadElsewhere.
func (w *walk) unreadChild(parent *Node, ref clusters.Ref, err error) *Node {
	if ref.Cluster == parent.Ref.Cluster || slices.Contains(slices.Collect(maps.Values(w.servers)), ref.Cluster) {
		return unread(&Node{Ref: ref}, err)
	}
	return unreadElsewhere(&Node{Ref: ref}, err)
}

// AddUnread records that something which the node depends on could not be read.
func (n *Node) AddUnread(title string, err error) { n.add(unread(&Node{Title: title}, err)) }

// Unchecked lists the children that were left out because we are not able to read them.
func (n *Node) Unchecked() []string {
	var lines []string
	for node := range n.All() {
		if node.skipped {
			lines = append(lines, node.Name()+": "+oneLine(node.Message))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// UncheckedWarning words the lines of Node.Unchecked for the user.
func UncheckedWarning(lines []string) (summary, detail string) {
	return "Some objects could not be checked",
		"The provider could not read these objects, so the result leaves them out:\n\n  " +
			strings.Join(kube.Capped(lines, maxSiblings), "\n  ") +
			"\n\nTo have them checked, give the provider a connection to their cluster, at the URL that Argo CD uses, " +
			"and the right to get, list and watch them."
}
