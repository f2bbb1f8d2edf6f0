package spaces

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func TestControlPlaneManifest(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return ReadControlPlane(live).Object() }, map[string]mappingtest.Rewrite{
		"every field": {Live: `{class: small, writeConnectionSecretToRef: {name: s}, hostNamespace: {name: h, deletionPolicy: Orphan},
			crossplane: {version: 2.1.0, autoUpgrade: {channel: None}, state: Paused},
			restore: {source: {apiGroup: spaces.upbound.io, kind: Backup, name: b}}}`},
		"crossplane is sent even when empty": {Live: `{}`, Want: `{crossplane: {}}`},
		"an empty crossplane stays empty":    {Live: `{crossplane: {}}`},
		"channel and state have the server's defaults": {Live: `{crossplane: {version: 2.1.0}}`,
			Want: `{crossplane: {version: 2.1.0, autoUpgrade: {channel: Stable}, state: Running}}`},
		"unknown and mistyped fields do not hide the rest": {Live: `{class: small, hostNamespace: 1, restore: {finishedAt: x}}`,
			Want: `{class: small, crossplane: {}}`},
	})
}

func TestImportLeavesOutWhatTheServerChose(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return ImportControlPlane(live).Object() }, map[string]mappingtest.Rewrite{
		"defaults": {
			Live: `{class: default, crossplane: {version: 2.1.0, autoUpgrade: {channel: Stable}, state: Running}}`,
			Want: `{crossplane: {}}`,
		},
		"a pause is the user's":          {Live: `{crossplane: {autoUpgrade: {channel: Stable}, state: Paused}}`},
		"a pinned version is the user's": {Live: `{crossplane: {version: 2.1.0, autoUpgrade: {channel: None}, state: Running}}`},
	})
}

func TestControlPlaneRoundTrip(t *testing.T) {
	mappingtest.CheckProperty(t, func(t *rapid.T) {
		plane := rapid.Make[ControlPlane]().Draw(t, "plane")
		if plane.Crossplane != nil {
			channel := rapid.SampledFrom(Channels).Draw(t, "channel")
			*plane.Crossplane = NewCrossplane(plane.Crossplane.Version, channel, rapid.Bool().Draw(t, "paused"))
		}
		mappingtest.Expect(t, plane.Object(), ReadControlPlane(plane.Object()).Object())
	})
}
