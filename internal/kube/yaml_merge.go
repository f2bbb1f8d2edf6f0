package kube

import (
	"bytes"
	"fmt"

	yamlnodes "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// unmarshal reads one document as kubectl does, but refuses a duplicate key, one of which would be dropped silently.
func unmarshal[T any](document []byte) (T, error) {
	var strict, merged T
	err := yaml.UnmarshalStrict(document, &strict)
	if err == nil || !bytes.Contains(document, []byte("<<")) {
		return strict, err
	}
	// Strict parsing also takes a key that overrides a merged one for a duplicate.
	var root yamlnodes.Node
	if yamlnodes.Unmarshal(document, &root) != nil {
		return merged, err
	}
	if err = yaml.Unmarshal(document, &merged); err == nil {
		err = checkKeys(&root)
	}
	return merged, err
}

// checkKeys does not follow aliases, as each anchor is checked where it stands.
func checkKeys(node *yamlnodes.Node) error {
	if node.Kind == yamlnodes.MappingNode {
		if err := checkMapping(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

func checkMapping(mapping *yamlnodes.Node) error {
	written := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if !isMergeKey(key) {
			name := resolved(key).Value
			if written[name] {
				return fmt.Errorf("line %d: key %q already set in map", key.Line, name)
			}
			written[name] = true
			continue
		}
		for _, name := range mergedKeys(mapping.Content[i+1]) {
			if written[name] {
				return fmt.Errorf("line %d: << brings in the key %q, which is set before it. YAML keeps the first value and kubectl "+
					"the second: put << first in its map", key.Line, name)
			}
		}
	}
	return nil
}

// mergedKeys lists the keys that the value of a merge key brings in. It is a map or a list of maps.
func mergedKeys(value *yamlnodes.Node) (names []string) {
	value = resolved(value)
	for i, child := range value.Content {
		switch {
		case value.Kind == yamlnodes.SequenceNode:
			names = append(names, mergedKeys(child)...)
		case i%2 == 1:
		case isMergeKey(child):
			names = append(names, mergedKeys(value.Content[i+1])...)
		default:
			names = append(names, resolved(child).Value)
		}
	}
	return names
}

func isMergeKey(key *yamlnodes.Node) bool { return key.Tag == "!!merge" }

func resolved(node *yamlnodes.Node) *yamlnodes.Node {
	if node.Kind == yamlnodes.AliasNode {
		return node.Alias
	}
	return node
}
