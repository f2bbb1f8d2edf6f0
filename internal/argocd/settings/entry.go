package settings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// present is the value of an entry that is an item of a list.
const present = "present"

// entryKey is the smallest thing in argocd-cm that can be owned: a key, or one item of the YAML in a shared key.
type entryKey struct {
	Key string `json:"key"`
	// Item is a list item as canonical JSON, or a key of a map.
	Item string `json:"item,omitempty"`
}

func (k entryKey) String() string { return strings.TrimSpace(k.Key + " " + k.Item) }

// canonical returns value as JSON with sorted keys, so that equal values give equal text.
func canonical(value any) string {
	var plain any
	text, err := json.Marshal(value)
	if err == nil && json.Unmarshal(text, &plain) == nil {
		text, err = json.Marshal(plain)
	}
	if err != nil {
		return "" // YAML that JSON cannot hold never equals an entry of ours.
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

// locate parses a shared key, keeping its comments. at is the index of the entry's first node, or -1.
func (k entryKey) locate(data map[string]string) (root *yaml.Node, at int, err error) {
	root = &yaml.Node{Kind: yaml.MappingNode}
	if k.Key == ExclusionsKey {
		root.Kind = yaml.SequenceNode
	}
	if err := kube.CheckYAMLSize(data[k.Key]); err != nil {
		return nil, 0, fmt.Errorf("reading the value of %s in %s: %w", k.Key, argocd.SettingsConfigMap, err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(data[k.Key]), &document); err != nil {
		return nil, 0, fmt.Errorf("the value of %s in %s is not valid YAML: %w", k.Key, argocd.SettingsConfigMap, err)
	}
	if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
		if document.Content[0].Kind != root.Kind {
			return nil, 0, fmt.Errorf(
				"the value of %s in %s does not have the shape that Argo CD expects: fix it first", k.Key, argocd.SettingsConfigMap)
		}
		root = document.Content[0]
	}
	return root, slices.IndexFunc(root.Content, func(node *yaml.Node) bool {
		if root.Kind == yaml.SequenceNode {
			return canonicalNode(node) == k.Item
		}
		return node.Kind == yaml.ScalarNode && node.Value == k.Item
	}), nil
}

// get returns "" for an entry that is not there.
func (k entryKey) get(data map[string]string) (string, error) {
	if k.Item == "" {
		return data[k.Key], nil
	}
	root, at, err := k.locate(data)
	switch {
	case err != nil || at < 0:
		return "", err
	case root.Kind == yaml.SequenceNode:
		return present, nil
	}
	return canonicalNode(root.Content[at+1]), nil
}

// set removes the entry if value is "". It leaves the text alone if nothing changes.
func (k entryKey) set(data map[string]string, value string) error {
	if current, err := k.get(data); err != nil || current == value {
		return err
	}
	if k.Item != "" {
		var err error
		if value, err = k.rewritten(data, value); err != nil {
			return err
		}
	}
	if value == "" {
		delete(data, k.Key)
	} else {
		data[k.Key] = value
	}
	return nil
}

// rewritten returns the text of a shared key with this entry set to value, or removed if value is "".
func (k entryKey) rewritten(data map[string]string, value string) (string, error) {
	root, at, err := k.locate(data)
	if err != nil {
		return "", err
	}
	// An item of a list is one YAML node. An item of a map is two: its key and its value.
	added := []string{k.Item}
	if root.Kind == yaml.MappingNode {
		added = []string{canonical(k.Item), value}
	}
	if at >= 0 {
		root.Content = slices.Delete(root.Content, at, at+len(added))
	}
	if value == "" {
		added = nil
	}
	for _, text := range added {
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
	if kube.CheckYAMLSize(a) != nil || kube.CheckYAMLSize(b) != nil {
		return false
	}
	var first, second any
	return yaml.Unmarshal([]byte(a), &first) == nil && yaml.Unmarshal([]byte(b), &second) == nil && canonical(first) == canonical(second)
}
