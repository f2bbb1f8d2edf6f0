package settings

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type data = map[string]string

var configMap = kube.ConfigMap.Named("argocd", argocd.SettingsConfigMap)

const eventExclusion = "# Too noisy.\n-   kinds: [Event]\n"

var excludePods = Settings{Exclusions: []Exclusion{{Kinds: []string{"Pod"}}}}

type fixture struct {
	*testing.T
	store *kubetest.Store
}

func withSettings(t *testing.T, initial data, test func(fixture)) {
	t.Helper()
	kubetest.Run(t, func(t *testing.T) {
		f := fixture{t, kubetest.New(t)}
		obj := configMap.New()
		kube.SetStringMap(obj.Object, initial, "data")
		f.store.PutAs(kubetest.OtherManager, obj)
		test(f)
	})
}

// hub returns the hub as a new Terraform run sees it.
func (f fixture) hub() argocd.Hub {
	open := func() (kube.Store, clusters.Endpoint, error) { return f.store, clusters.Endpoint{}, nil }
	registry := clusters.NewRegistry(clusters.Config{
		HubNamespace: "argocd",
		Sources:      map[string]clusters.Source{clusters.ArgoCD: {Open: open}},
	})
	return argocd.NewHub(lifecycle.Manager{
		Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, GitOps: gitops.Tracker{},
		Owner: "me", Reservations: &lifecycle.NameReservations{},
	})
}

func (f fixture) create(name string, s Settings) error {
	return Write(f.Context(), f.hub(), name, s, nil)
}
func (f fixture) update(name string, s Settings) error {
	return Write(f.Context(), f.hub(), name, s, &Settings{})
}
func (f fixture) remove(name string) error { return Remove(f.Context(), f.hub(), name, Settings{}) }
func (f fixture) data() data               { return kube.StringMap(f.store.Object(configMap).Object, "data") }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) refused(err error, phrase string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		f.Fatalf("got the error %v, want one with %q", err, phrase)
	}
}

func (f fixture) equal(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRemoveRestoresWhatWriteChanged(t *testing.T) {
	for name, c := range map[string]struct {
		before   data
		settings Settings
		after    data
	}{
		"a new key": {
			data{"url": "u"},
			Settings{RespectRBAC: "normal"},
			data{"url": "u", RespectRBACKey: "normal"},
		},
		"a key that already has the value stays": {data{"a": "1"}, Settings{Entries: data{"a": "1"}}, data{"a": "1"}},
		"an overwritten key":                     {data{"a": "1"}, Settings{Entries: data{"a": "2"}, Overwrite: true}, data{"a": "2"}},
		"a shared list keeps its comment": {
			data{ExclusionsKey: eventExclusion}, excludePods, data{ExclusionsKey: "# Too noisy.\n- kinds: [Event]\n- kinds:\n    - Pod\n"},
		},
		"a wildcard health check joins the shared map": {
			data{wildcardsKey: "a/B: {x: z} # Theirs.\n"}, Settings{HealthChecks: []HealthCheck{{"g", "*", "lua"}}},
			data{wildcardsKey: "a/B: {x: z} # Theirs.\ng/*:\n  health.lua: lua\n"},
		},
		"ignored differences have the kind in the key only": {
			data{"url": "u"}, Settings{IgnoreDifferences: []argocd.IgnoreDifference{{Group: "g", Kind: "K", JSONPointers: []string{"/a"}}}},
			data{"url": "u", "resource.customizations.ignoreDifferences.g_K": "jsonPointers:\n- /a\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			withSettings(t, c.before, func(f fixture) {
				f.must(f.create("default", c.settings))
				f.equal(c.after, f.data())
				f.must(f.update("default", c.settings))
				f.equal(c.after, f.data())
				f.must(f.remove("default"))
				f.equal(c.before, f.data())
				f.equal(0, len(f.store.Object(configMap).GetAnnotations()))
			})
		})
	}
}

func TestRefusedSettingsWriteNothing(t *testing.T) {
	for phrase, c := range map[string]struct {
		before   data
		settings Settings
	}{
		"already has another value": {data{"b": "1"}, Settings{Entries: data{"a": "1", "b": "2"}}},
		"is not valid YAML":         {data{ExclusionsKey: "["}, excludePods},
		"does not have the shape":   {data{ExclusionsKey: "a: b"}, excludePods},
		"is set twice":              {nil, Settings{RespectRBAC: "normal", Entries: data{RespectRBACKey: "strict"}}},
	} {
		t.Run(phrase, func(t *testing.T) {
			withSettings(t, c.before, func(f fixture) {
				before := f.store.Object(configMap)
				f.refused(f.create("default", c.settings), phrase)
				f.equal(before, f.store.Object(configMap))
			})
		})
	}
}

func TestUpdateRestoresDroppedEntries(t *testing.T) {
	withSettings(t, data{"a": "theirs"}, func(f fixture) {
		f.must(f.create("default", Settings{Entries: data{"a": "1", "b": "1", "c": "1"}, Overwrite: true}))
		f.must(f.update("default", Settings{Entries: data{"c": "2"}}))
		f.equal(data{"a": "theirs", "c": "2"}, f.data())
	})
}

func TestTwoOwnersShareAKeyButNotAnEntry(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		f.must(f.create("first", excludePods))
		f.refused(f.create("second", excludePods), `"first" already hold`)
		f.must(f.create("second", Settings{Exclusions: []Exclusion{{Kinds: []string{"Event"}}}}))
		f.must(f.remove("first"))
		f.equal(data{ExclusionsKey: "- kinds:\n    - Event\n"}, f.data())
	})
}

func TestCreateResumesOnlyItsOwnRecord(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		f.store.After(kubetest.Verbs(kubetest.Patch), func(kubetest.Request) error { return errors.New("reply lost") }).Once()
		f.refused(f.create("default", excludePods), "reply lost")
		f.refused(f.create("default", Settings{RespectRBAC: "normal"}), "already has other settings")
		f.must(f.create("default", excludePods))
	})
}

func TestReadLeavesOutEntriesThatHaveDrifted(t *testing.T) {
	withSettings(t, nil, func(f fixture) {
		s := Settings{Entries: data{"a": "1", "b": "1"}}
		f.must(f.create("default", s))
		f.store.Edit(configMap, `data: {a: "2"}`)
		found, err := Read(f.Context(), f.hub(), "default", nil)
		f.must(err)
		f.equal(s, found.Declared)
		f.equal([]string{"b"}, found.InEffect)
	})
}

func TestRecordHasItsReleasedFormat(t *testing.T) {
	const want = `{"declared":{"entries":{"a":"2"},"exclusions":[{"kinds":["Pod"]}],"overwrite":true},` +
		`"held":[{"key":"a","previous":"1"},{"item":"{\"kinds\":[\"Pod\"]}","key":"resource.exclusions"}],` +
		`"originals":{"resource.exclusions":"[]"},"owner":"me"}`
	withSettings(t, data{"a": "1", ExclusionsKey: "[]"}, func(f fixture) {
		f.must(f.create("default", Settings{Entries: data{"a": "2"}, Exclusions: excludePods.Exclusions, Overwrite: true}))
		f.equal(want, kube.Annotation(f.store.Object(configMap), lifecycle.MarkPrefix+"settings.default"))
	})
}
