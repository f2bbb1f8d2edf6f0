package kube

import (
	"testing"
)

func TestParseYAMLDropsNoText(t *testing.T) {
	for text, whole := range map[string]bool{
		`{"a": 1}`:                true,
		"---\n{a: 1}\n# b\n...\n": true,
		"  a: 1\n  b: 2\n---\n":   true,
		`{"a": 1} {"b": 2}`:       false,
		"  a: 1\nb: 2":            false,
	} {
		if _, err := ParseYAML[Fields](text); (err == nil) != whole {
			t.Errorf("%q: got the error %v", text, err)
		}
	}
}
