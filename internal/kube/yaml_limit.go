package kube

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxYAMLBytes applies to a text with its aliases expanded. The largest bundles of CRDs have a few MiB.
	maxYAMLBytes = 32 << 20
	// bytesPerValue is charged for each value that an alias copies, as even an empty one takes memory.
	bytesPerValue = 16
)

var errYAMLTooLarge = &TooLargeError{
	What: "the YAML, with its aliases expanded,", Limit: maxYAMLBytes, NextStep: "split it up, or use a large anchor less often",
}

// CheckYAMLSize fails if a YAML document would be too large once its aliases are expanded. It expands
// none. Call it before yaml.Unmarshal, which like this function reads only the text's first document.
func CheckYAMLSize(text string) error {
	budget := yamlBudget{spent: len(text)}
	return budget.chargeAliases(text)
}

// yamlBudget adds up the expanded size of one text, which may have several documents.
type yamlBudget struct{ spent int }

func (b *yamlBudget) chargeAliases(document string) error {
	if b.spent <= maxYAMLBytes && strings.Contains(document, "&") && strings.Contains(document, "*") {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(document), &root); err != nil {
			return err
		}
		b.spent += expandedSizes{}.addedByAliases(&root)
	}
	if b.spent > maxYAMLBytes {
		return errYAMLTooLarge
	}
	return nil
}

// expandedSizes remembers the size of each anchor. Every sum stops just past the limit, so none overflows.
type expandedSizes map[*yaml.Node]int

const pastYAMLLimit = maxYAMLBytes + 1

func (s expandedSizes) addedByAliases(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		return s.of(node)
	}
	added := 0
	for _, child := range node.Content {
		added = min(added+s.addedByAliases(child), pastYAMLLimit)
	}
	return added
}

func (s expandedSizes) of(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if size, known := s[node]; known {
		return size
	}
	// An anchor that contains itself has no end.
	s[node] = pastYAMLLimit
	size := bytesPerValue + len(node.Value)
	for _, child := range node.Content {
		size = min(size+s.of(child), pastYAMLLimit)
	}
	s[node] = size
	return size
}
