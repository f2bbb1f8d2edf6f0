package spaces

import (
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func parse(t *testing.T, text string) kube.Fields {
	t.Helper()
	var fields kube.Fields
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

// rewriteCase is a live spec, and the spec that is written for what was read from it. An empty want means the same spec.
type rewriteCase struct{ live, want string }

func checkRewrites(t *testing.T, rewrite func(*kube.Object) *kube.Object, cases map[string]rewriteCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.live
			}
			live := &kube.Object{Object: parse(t, "metadata: {name: web, namespace: team, labels: {a: b}, annotations: {c: d}}")}
			live.Object["spec"] = parse(t, c.live)
			got := rewrite(live)
			expect(t, parse(t, c.want), kube.Map(got.Object, "spec"))
			expect(t, live.Object["metadata"], got.Object["metadata"])
		})
	}
}

func expect[T any](t rapid.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func TestControlPlaneManifest(t *testing.T) {
	checkRewrites(t, func(live *kube.Object) *kube.Object { return ReadControlPlane(live).Object() }, map[string]rewriteCase{
		"every field": {live: `{class: small, writeConnectionSecretToRef: {name: s}, hostNamespace: {name: h, deletionPolicy: Orphan},
			crossplane: {version: 2.1.0, autoUpgrade: {channel: None}, state: Paused},
			restore: {source: {apiGroup: spaces.upbound.io, kind: Backup, name: b}}}`},
		"crossplane is sent even when empty": {`{}`, `{crossplane: {}}`},
		"an empty crossplane stays empty":    {live: `{crossplane: {}}`},
		"channel and state have the server's defaults": {`{crossplane: {version: 2.1.0}}`,
			`{crossplane: {version: 2.1.0, autoUpgrade: {channel: Stable}, state: Running}}`},
		"unknown and mistyped fields do not hide the rest": {`{class: small, hostNamespace: 1, restore: {finishedAt: x}}`,
			`{class: small, crossplane: {}}`},
	})
}

func TestImportLeavesOutWhatTheServerChose(t *testing.T) {
	checkRewrites(t, func(live *kube.Object) *kube.Object { return ImportControlPlane(live).Object() }, map[string]rewriteCase{
		"defaults": {
			`{class: default, crossplane: {version: 2.1.0, autoUpgrade: {channel: Stable}, state: Running}}`,
			`{crossplane: {}}`,
		},
		"a pause is the user's":          {live: `{crossplane: {autoUpgrade: {channel: Stable}, state: Paused}}`},
		"a pinned version is the user's": {live: `{crossplane: {version: 2.1.0, autoUpgrade: {channel: None}, state: Running}}`},
	})
}

func TestControlPlaneRoundTrip(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		plane := rapid.Make[ControlPlane]().Draw(t, "plane")
		if plane.Crossplane != nil {
			channel := rapid.SampledFrom(Channels).Draw(t, "channel")
			*plane.Crossplane = NewCrossplane(plane.Crossplane.Version, channel, rapid.Bool().Draw(t, "paused"))
		}
		expect(t, plane.Object(), ReadControlPlane(plane.Object()).Object())
	})
}
