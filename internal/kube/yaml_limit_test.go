package kube

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// repeatedAnchor is a document that uses an anchor of 100 kB many times.
func repeatedAnchor(uses int) string {
	return "big: &big " + strings.Repeat("x", 100_000) + "\ncopies: [" + strings.Repeat("*big,", uses) + "]\n"
}

func nestedAnchors(depth int) string {
	var text strings.Builder
	text.WriteString("l0: &l0 []\n")
	for level := range depth {
		fmt.Fprintf(&text, "l%d: &l%[1]d [*l%d, *l%[2]d]\n", level+1, level)
	}
	return text.String()
}

func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*TooLargeError](err)
	return tooLarge
}

func TestYAMLIsLimitedAfterItsAliasesAreExpanded(t *testing.T) {
	for name, text := range map[string]string{
		"one large anchor":             repeatedAnchor(3000),
		"small anchors that multiply":  nestedAnchors(100),
		"an anchor that holds itself":  "a: &a [*a]",
		"a large text without aliases": "a: " + strings.Repeat("x", maxYAMLBytes),
	} {
		for reader, err := range map[string]error{
			"CheckYAMLSize":  CheckYAMLSize(text),
			"ParseDocuments": errorOf(ParseDocuments(text)),
			"a kubeconfig":   errorOf(ConnectionFromKubeconfig(text)),
		} {
			if !isTooLarge(err) {
				t.Errorf("%s, %s: got %v, want a size error", name, reader, err)
			}
		}
	}
}

func TestDocumentsShareOneLimit(t *testing.T) {
	if _, err := ParseDocuments(strings.Repeat(repeatedAnchor(200)+"---\n", 2)); !isTooLarge(err) {
		t.Errorf("got %v, want a size error", err)
	}
}

func TestOrdinaryAliasesAreExpanded(t *testing.T) {
	objects, err := ParseDocuments("a: &labels {app: web}\nb: {<<: *labels, rule: 'x && *'}\n")
	if err != nil || len(objects) != 1 || String(objects[0].Object, "b", "app") != "web" {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestAHugeFileIsNotRead(t *testing.T) {
	path := writeFile(t, t.TempDir(), "huge", "")
	if err := os.Truncate(path, maxYAMLBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := (Connection{ConfigPaths: []string{path}}).RESTConfig(); !isTooLarge(err) {
		t.Errorf("config_path: got %v, want a size error", err)
	}
	if _, err := tokenFile(path).Bearer(t.Context()); !isTooLarge(err) {
		t.Errorf("token_file: got %v, want a size error", err)
	}
}
