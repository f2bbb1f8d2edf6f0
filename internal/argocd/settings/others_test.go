package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

var bannerOn = Settings{Entries: data{"banner": "on"}}

func TestAnotherOwnersRecordIsANamesake(t *testing.T) {
	other := Settings{Entries: data{"banner": "other"}}
	for name, c := range map[string]struct {
		recordOwner             string
		inState                 Settings
		sameServer, otherServer bool
		ours                    bool
	}{
		"another hub, even with the same content":         {recordOwner: "prod", inState: bannerOn, otherServer: true},
		"another hub, and the default owner":              {inState: other, otherServer: true},
		"state with no server, and other content":         {recordOwner: "prod", inState: other},
		"a new address, and an owner set since":           {inState: bannerOn, otherServer: true, ours: true},
		"state with no server, and a changed owner":       {recordOwner: "old", inState: bannerOn, ours: true},
		"the same server, and a changed owner":            {recordOwner: "old", inState: other, sameServer: true, ours: true},
		"our own owner, after an update that state lacks": {recordOwner: "me", inState: other, otherServer: true, ours: true},
	} {
		t.Run(name, func(t *testing.T) {
			withSettings(t, nil, func(f fixture) {
				theirs := f.hub()
				theirs.Lifecycle.Owner = c.recordOwner
				f.must(Write(f.Context(), theirs, "default", bannerOn, nil))
				hub := f.hub()
				hub.Lifecycle.SameServer = c.sameServer
				hub.Lifecycle.OtherServer = c.otherServer

				imported, err := Read(f.Context(), hub, "default", nil)
				f.must(err)
				f.equal(bannerOn, imported.Declared)
				found, err := Read(f.Context(), hub, "default", &c.inState)
				f.must(err)
				if c.ours {
					f.equal(lifecycle.MatchedByName, found.Presence)
					f.must(Remove(f.Context(), hub, "default", c.inState))
					f.equal("", f.data()["banner"])
					return
				}
				f.equal(lifecycle.Namesake, found.Presence)
				f.refused(Write(f.Context(), hub, "default", other, &c.inState), "not the ones in state")
				f.refused(Remove(f.Context(), hub, "default", c.inState), "not the ones in state")
				f.equal("on", f.data()["banner"])
			})
		})
	}
}

func TestSettingsAreRefusedUnderTheOperator(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		f.must(f.create("default", bannerOn))
		f.store.Edit(configMap, `metadata: {ownerReferences: [{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, name: gitops, uid: u}]}`)
		f.refused(f.create("more", excludePods), "spec.extraConfig of ArgoCD argocd/gitops")
		f.must(f.remove("default"))
		f.equal(0, len(f.data()))
	})
}

func TestWriteThatIsUndoneFailsAndLeavesNoRecord(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		f.store.Edit(configMap, `metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Addon, name: a, uid: u}]}`)
		time.AfterFunc(time.Second, func() { f.store.Edit(configMap, `data: {banner: null}`) })
		f.refused(f.create("default", bannerOn), "as soon as they were written: banner")
		f.must(f.create("default", excludePods))
	})
}

func TestWarningNamesTheToolThatDeploysTheConfigMap(t *testing.T) {
	for annotations, want := range map[string]string{
		`{a: b}`:                            "",
		`{meta.helm.sh/release-name: argo}`: "Helm release argo",
		`{argocd.argoproj.io/tracking-id: "self:/ConfigMap:argocd/argocd-cm"}`: "Argo CD Application self",
	} {
		withSettings(t, nil, func(f fixture) {
			var named string
			hub := f.hub()
			hub.Lifecycle.OnWarning = func(_, detail string) { named, _, _ = strings.Cut(detail, " deploys it") }
			WarnIfDeployed(f.Context(), hub, f.store.Edit(configMap, "metadata: {annotations: "+annotations+"}"))
			f.equal(want, named)
		})
	}
}

func TestConfigMapThatIsBeingDeletedIsWaitedOut(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		f.must(f.create("default", bannerOn))
		f.store.Edit(configMap, `metadata: {finalizers: [example.com/hold]}`)
		f.store.Remove(configMap)
		found, err := Read(f.Context(), f.hub(), "default", &bannerOn)
		f.must(err)
		f.equal(lifecycle.Deleting, found.Presence)

		time.AfterFunc(time.Minute, func() {
			f.store.Edit(configMap, `metadata: {finalizers: null}`)
			f.store.PutAs("installer", configMap.New())
		})
		f.must(f.create("default", bannerOn))
		f.equal(true, f.store.Object(configMap).GetDeletionTimestamp() == nil)
		f.equal("on", f.data()["banner"])
	})
}

func TestOverlappingWildcardChecks(t *testing.T) {
	crossplane := []string{"crossplane"}
	for name, c := range map[string]struct {
		settings Settings
		others   string
		want     []string
	}{
		"composite groups under a built-in wildcard share its script": {
			settings: Settings{BuiltinHealthChecks: crossplane, CompositeGroups: []string{"aws.platformref.upbound.io", "a.crossplane.io", "example.com"}}},
		"a composite wildcard cannot": {
			settings: Settings{BuiltinHealthChecks: crossplane, CompositeGroups: []string{"*.platformref.upbound.io"}},
			want:     []string{"*.platformref.upbound.io/* and *.upbound.io/*"}},
		"a check of the user's": {
			settings: Settings{BuiltinHealthChecks: crossplane, HealthChecks: []HealthCheck{{"s3.aws.upbound.io", "*", "x"}, {"a.upbound.io", "Exact", "x"}}},
			want:     []string{"*.upbound.io/* and s3.aws.upbound.io/*"}},
		"someone else's check": {
			settings: Settings{CompositeGroups: []string{"a.example.com"}},
			others:   `{"*.example.com/X*": {health.lua: x}, "*.example.org/*": {health.lua: x}, "b.example.org/*": {health.lua: z}}`,
			want:     []string{"*.example.com/X* and a.example.com/*"}},
	} {
		t.Run(name, func(t *testing.T) {
			live := configMap.New()
			kube.Set(live.Object, c.others, "data", wildcardsKey)
			fixture{T: t}.equal(c.want, c.settings.AmbiguousChecks(live, nil))
		})
	}
}

// A changed script would show as a change in the plans of released configurations.
func TestChecksThatDoNotOverlapKeepTheirScripts(t *testing.T) {
	script := func(composite string) string {
		return conditionsLua + "local composite = " + composite + "\n" + crossplaneLua
	}
	s := Settings{BuiltinHealthChecks: []string{"crossplane"}, CompositeGroups: []string{"example.com"}}
	want := data{"*.crossplane.io/*": script("false"), "*.upbound.io/*": script("false"), "example.com/*": script("true")}
	fixture{T: t}.equal(want, s.wildcardScripts())
}

func TestSharedKeyWhoseAliasesExpandTooFarIsRefused(t *testing.T) {
	bomb := "- kinds: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 3000) + "]"
	withSettings(t, data{ExclusionsKey: bomb}, func(f fixture) {
		f.refused(f.create("default", excludePods), "reading the value of resource.exclusions")
	})
}
