package lifecycle

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestKeepOthersInLists(t *testing.T) {
	for reason, c := range map[string]struct{ previous, desired, live, want string }{
		"another manager's named item stays": {
			`{l: [{name: a, v: 1}]}`, `{l: [{name: a, v: 2}]}`, `{l: [{name: b, v: 9}, {name: a, v: 1}]}`, `{l: [{name: a, v: 2}, {name: b, v: 9}]}`},
		"our dropped item goes": {
			`{l: [{name: a}, {name: b}]}`, `{l: [{name: a}]}`, `{l: [{name: a}, {name: b, x: 1}]}`, `{l: [{name: a}]}`},
		"another's item outlives our whole list": {
			`{h: {l: [{name: a}]}}`, `{k: 1}`, `{h: {l: [{name: a}, {name: b}]}}`, `{k: 1, h: {l: [{name: b}]}}`},
		"a field with no argument stays in an edited item": {
			`{l: [{repo: r, rev: 1}, {repo: s}]}`, `{l: [{repo: r, rev: 2}, {repo: s}]}`,
			`{l: [{repo: r, rev: 1, helm: {x: 1}}, {repo: s}]}`, `{l: [{repo: r, rev: 2, helm: {x: 1}}, {repo: s}]}`},
		"it follows its item through a reorder": {
			`{l: [{repo: r}, {repo: s}]}`, `{l: [{repo: s}, {repo: r}]}`, `{l: [{repo: r, x: 1}, {repo: s}]}`, `{l: [{repo: s}, {repo: r, x: 1}]}`},
		"a new item gets nothing of its neighbour's": {
			`{l: [{repo: r}]}`, `{l: [{repo: s}, {repo: r}]}`, `{l: [{repo: r, x: 1}]}`, `{l: [{repo: s}, {repo: r, x: 1}]}`},
		"a removed item gives nothing to the edited one that takes its place": {
			`{l: [{repo: r}, {repo: s, rev: 1}]}`, `{l: [{repo: s, rev: 2}]}`, `{l: [{repo: r, x: 1}, {repo: s, rev: 1}]}`, `{l: [{repo: s, rev: 2}]}`},
		"our dropped field goes from an item": {
			`{l: [{repo: r, dir: {recurse: true}}]}`, `{l: [{repo: r}]}`, `{l: [{repo: r, dir: {recurse: true}}]}`, `{l: [{repo: r}]}`},
		"another's unnamed item stays, wherever it was put": {
			`{l: [{clusters: {a: 1}}]}`, `{l: [{clusters: {a: 2}}]}`, `{l: [{git: {}}, {clusters: {a: 1}}]}`, `{l: [{clusters: {a: 2}}, {git: {}}]}`},
		"an edited item keeps its field when a new one is put in front": {
			`{l: [{repo: r, rev: 1}]}`, `{l: [{repo: z}, {repo: r, rev: 2}]}`, `{l: [{repo: r, rev: 1, x: 1}]}`, `{l: [{repo: z}, {repo: r, rev: 2, x: 1}]}`},
		"and when it is given a name": {
			`{l: [{repo: r}]}`, `{l: [{name: a, repo: r}]}`, `{l: [{repo: r, x: 1}]}`, `{l: [{name: a, repo: r, x: 1}]}`},
		"a list of strings is ours alone":               {`{l: [a]}`, `{l: [b]}`, `{l: [a, c]}`, `{l: [b]}`},
		"outside lists the server keeps others' fields": {`{m: {a: 1}}`, `{m: {a: 2}}`, `{m: {a: 1, b: 1}, l: [{name: x}]}`, `{m: {a: 2}}`},
	} {
		desired := object(t, c.desired).Object
		new(listMerge).inObject(desired, object(t, c.live).Object, []kube.Fields{object(t, c.previous).Object}, nil)
		if diff := cmp.Diff(object(t, c.want).Object, desired); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reason, diff)
		}
	}
}

func TestAListThatTheServerMergesIsLeftToIt(t *testing.T) {
	declared := `{containers: [{name: app}]}`
	desired := object(t, declared).Object
	new(listMerge).inObject(desired, object(t, `{containers: [{name: app, x: 1}, {name: sidecar}]}`).Object, []kube.Fields{object(t, declared).Object},
		kube.Fields{"f:containers": kube.Fields{`k:{"name":"app"}`: kube.Fields{}}})
	if diff := cmp.Diff(object(t, declared).Object, desired); diff != "" {
		t.Errorf("we would come to own the sidecar (-want +got):\n%s", diff)
	}
}

func TestAServersDefaultsAreNotTakenForAnothersFields(t *testing.T) {
	for reason, c := range map[string]struct{ previous, desired, live, want string }{
		"a route's default match would expose every path": {
			`{rules: [{to: web}]}`, `{rules: [{to: web, matches: [{path: /public}]}]}`, `{rules: [{to: web, matches: [{path: /}]}]}`,
			`{rules: [{to: web, matches: [{path: /public}]}]}`},
		"a User's default group is invalid for a ServiceAccount": {
			`{subjects: [{kind: User, name: ci}]}`, `{subjects: [{kind: ServiceAccount, name: ci}]}`,
			`{subjects: [{kind: User, name: ci, apiGroup: rbac}]}`, `{subjects: [{kind: ServiceAccount, name: ci}]}`},
		"a default list is not added to the one that replaces it": {
			`{a: 1}`, `{rules: [{to: web}]}`, `{a: 1, rules: [{path: /}]}`, `{rules: [{to: web}]}`},
		"an unchanged item, and another's named item, stay whole": {
			`{subjects: [{name: ci}]}`, `{subjects: [{name: ci}]}`, `{subjects: [{name: ci, x: 1}, {name: ann}]}`, `{subjects: [{name: ci, x: 1}, {name: ann}]}`},
	} {
		desired := object(t, c.desired).Object
		new(listMerge{mayHaveDefaults: true}).inObject(desired, object(t, c.live).Object, []kube.Fields{object(t, c.previous).Object}, nil)
		if diff := cmp.Diff(object(t, c.want).Object, desired); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reason, diff)
		}
	}
}

func TestAnEditThatCouldMoveAnothersFieldsIsUnclear(t *testing.T) {
	const previous = `{l: [{repo: r, path: web}, {repo: r, path: plain}]}`
	const withValues = `{l: [{repo: r, path: web, values: 1}, {repo: r, path: plain}]}`
	for reason, c := range map[string]struct{ desired, live, unclear string }{
		"one is added and one renamed":   {`{l: [{repo: r, path: cache}, {repo: r, path: web2}, {repo: r, path: plain}]}`, withValues, "l"},
		"one is removed and one renamed": {`{l: [{repo: r, path: plain2}]}`, withValues, "l"},
		"nobody else has written":        {`{l: [{repo: r, path: plain2}]}`, previous, ""},
		"one is only added":              {`{l: [{repo: r, path: cache}, {repo: r, path: web}, {repo: r, path: plain}]}`, withValues, ""},
		"both are only renamed":          {`{l: [{repo: r, path: web2}, {repo: r, path: plain2}]}`, withValues, ""},
	} {
		var merge listMerge
		merge.inObject(object(t, c.desired).Object, object(t, c.live).Object, []kube.Fields{object(t, previous).Object}, nil)
		if merge.unclear != c.unclear {
			t.Errorf("%s: the unclear list is %q, want %q", reason, merge.unclear, c.unclear)
		}
	}
}
