package settings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
)

// present is the value of a slot that is an item of a list.
const present = "present"

// entryKey is the smallest thing in argocd-cm that can be owned: a key, or one item of the YAML in a shared key.
type entryKey struct {
	Key string `json:"key"`
	// Item is a list item as canonical JSON, or a key of a map.
	Item string `json:"item,omitempty"`
}

func (s entryKey) String() string { return strings.TrimSpace(s.Key + " " + s.Item) }

// canonical is JSON with sorted keys.
func canonical(value any) string {
	var plain any
	text, err := json.Marshal(value)
	if err == nil && json.Unmarshal(text, &plain) == nil {
		text, err = json.Marshal(plain)
	}
	if err != nil {
		return "" // Such YAML equals nothing that we write.
	}
	return string(text)
}

func canonicalNode(node *yaml.Node) string {
	var value any
	if node.Decode(&value) != nil {
		return ""
	}
	return canonical(value)
}

// locate parses a shared key, keeping its comments. at is the index of the slot's first node, or -1.
func (s entryKey) locate(data map[string]string) (root *yaml.Node, at int, err error) {
	root = &yaml.Node{Kind: yaml.MappingNode}
	if s.Key == ExclusionsKey {
		root.Kind = yaml.SequenceNode
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(data[s.Key]), &document); err != nil {
		return nil, 0, fmt.Errorf("the value of %s in %s is not valid YAML: %w", s.Key, argocd.SettingsConfigMap, err)
	}
	if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
		if document.Content[0].Kind != root.Kind {
			return nil, 0, fmt.Errorf("the value of %s in %s does not have the shape that Argo CD expects: mend it first", s.Key, argocd.SettingsConfigMap)
		}
		root = document.Content[0]
	}
	return root, slices.IndexFunc(root.Content, func(node *yaml.Node) bool {
		if root.Kind == yaml.SequenceNode {
			return canonicalNode(node) == s.Item
		}
		return node.Kind == yaml.ScalarNode && node.Value == s.Item
	}), nil
}

// get returns "" for a slot that is not there.
func (s entryKey) get(data map[string]string) (string, error) {
	if s.Item == "" {
		return data[s.Key], nil
	}
	root, at, err := s.locate(data)
	switch {
	case err != nil || at < 0:
		return "", err
	case root.Kind == yaml.SequenceNode:
		return present, nil
	}
	return canonicalNode(root.Content[at+1]), nil
}

// set removes the slot if value is "". It leaves the text alone if nothing changes.
func (s entryKey) set(data map[string]string, value string) error {
	if current, err := s.get(data); err != nil || current == value {
		return err
	}
	if s.Item != "" {
		var err error
		if value, err = s.rewritten(data, value); err != nil {
			return err
		}
	}
	if data[s.Key] = value; value == "" {
		delete(data, s.Key)
	}
	return nil
}

func (s entryKey) rewritten(data map[string]string, value string) (string, error) {
	root, at, err := s.locate(data)
	if err != nil {
		return "", err
	}
	width, added := 1, []string{s.Item}
	if root.Kind == yaml.MappingNode {
		width, added = 2, []string{canonical(s.Item), value}
	}
	if at >= 0 {
		root.Content = slices.Delete(root.Content, at, at+width)
	}
	for _, text := range added {
		if value == "" {
			break
		}
		var plain any
		node := &yaml.Node{}
		if err := json.Unmarshal([]byte(text), &plain); err != nil {
			return "", err
		}
		if err := node.Encode(plain); err != nil {
			return "", err
		}
		root.Content = append(root.Content, node)
	}
	if len(root.Content) == 0 {
		return "", nil
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(root)
	return out.String(), err
}

// sameYAML reports whether two texts differ only in layout and comments.
func sameYAML(a, b string) bool {
	var first, second any
	return yaml.Unmarshal([]byte(a), &first) == nil && yaml.Unmarshal([]byte(b), &second) == nil && canonical(first) == canonical(second)
}
