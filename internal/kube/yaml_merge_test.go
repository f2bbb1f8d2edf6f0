package kube

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAKeyOverridesAMergedOne(t *testing.T) {
	const anchors = "web: &web {name: http, port: 80}\nudp: &udp {name: dns, protocol: UDP}\n"
	for text, want := range map[string]Fields{
		"got: {<<: *web, name: https, port: 443}":        {"name": "https", "port": int64(443)},
		"got: {<<: [*web, *udp], port: 53}":              {"name": "http", "port": int64(53), "protocol": "UDP"},
		"got: {extra: 1, <<: *web, name: b}":             {"extra": int64(1), "name": "b", "port": int64(80)},
		"b: &b {<<: *web, port: 1}\ngot: {<<: *b, x: a}": {"name": "http", "port": int64(1), "x": "a"},
	} {
		objects, err := ParseDocuments(anchors + text)
		fields, errOfOne := ParseYAML[Fields](anchors + text)
		if err != nil || errOfOne != nil {
			t.Errorf("%s: %v, %v", text, err, errOfOne)
		} else if diff := cmp.Diff(want, objects[0].Object["got"]) + cmp.Diff(want, fields["got"]); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestYAMLErrorsNameTheLineOfTheWholeText(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2":                                  `line 2: key "a" already set`,
		"a: &a {k: 1}\nb: {<<: *a, k: 2, k: 3}":       `line 2: key "k" already set`,
		"a: &a {k: 1}\nb: {<<: *a, k: 2}\n'a': 3":     `line 3: key "a" already set`,
		"a: &a {k: 1}\nb:\n  k: 2\n  <<: *a":          `line 4: << brings in the key "k"`,
		"\n\na: 1\na: 2":                              "line 4: ",
		"\ufeff\r\n\r\n---\r\na: 1\r\na: 2":           "line 5: ",
		"---\n# none\n---\n---\n\na: 1\na: 2":         "line 7: ",
		"\n---\na: &a 1\nb: *a\nc: d: e":              "line 5: ",
		"\n---\na: &a {k: 1}\nb: {<<: *a, k: 2}\nb: ": "line 5: ",
	} {
		for _, err := range []error{errorOf(ParseDocuments(text)), errorOf(ParseYAML[Fields](text))} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestEachKindOfLineEndSeparatesDocuments(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll("a: 1\n---\nb: 2\n", "\n", end)
		if objects, err := ParseDocuments(text); err != nil || len(objects) != 2 || len(SplitDocuments(text)) != 2 {
			t.Errorf("%q: got %v, %v, want two objects", text, objects, err)
		}
	}
}
