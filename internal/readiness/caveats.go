package readiness

import (
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Caveats has a line for each object that has passed with something left to say. One stands for all under it.
func (n *Node) Caveats() []string {
	if n.caveat != "" {
		return []string{n.Name() + ": " + oneLine(n.caveat)}
	}
	var lines []string
	for _, child := range n.Children {
		lines = append(lines, child.Caveats()...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// CaveatWarning words the lines of Node.Caveats for the user.
func CaveatWarning(lines []string) (summary, detail string) {
	return "Ready, but not everything has taken effect", kube.Indented(lines, maxSiblings)
}
