// Package mappingtest checks the structs that are read from a manifest and written back to one.
package mappingtest

import (
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Parse reads fields from YAML.
func Parse(t *testing.T, text string) kube.Fields {
	t.Helper()
	var fields kube.Fields
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

// Rewrite is a live spec, and the spec that is written for what was read from it. An empty Want means the same spec.
type Rewrite struct{ Live, Want string }

// CheckRewrites runs each case through rewrite, which must keep the metadata.
func CheckRewrites(t *testing.T, rewrite func(*kube.Object) *kube.Object, cases map[string]Rewrite) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.Want == "" {
				c.Want = c.Live
			}
			live := &kube.Object{Object: Parse(t, "metadata: {name: web, namespace: team, labels: {a: b}, annotations: {c: d}}")}
			live.Object["spec"] = Parse(t, c.Live)
			got := rewrite(live)
			Expect(t, Parse(t, c.Want), kube.Map(got.Object, "spec"))
			Expect(t, live.Object["metadata"], got.Object["metadata"])
		})
	}
}

// Expect fails the test if got differs from want.
func Expect[T any](t rapid.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// CheckProperty runs a property on a few values from a fixed seed.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
