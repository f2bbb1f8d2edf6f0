package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestCheckIgnoredField(t *testing.T) {
	for pointer, want := range map[string]string{
		"/spec/replicas": "", "/webhooks/*/clientConfig/caBundle": "", "/metadata/annotations/a.io~1b": "",
		"": "not a JSON pointer", "spec.replicas": "not a JSON pointer", "/": "empty step", "/spec/": "empty step", "/a~b": "stray",
		"/kind": "identifies", "/*": "identifies", "/metadata": "identifies", "/metadata/name": "identifies", "/metadata/labels/a.io/b": "~1",
	} {
		if err := lifecycle.CheckIgnoredField(pointer); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", pointer, err, want)
		}
	}
}

func TestAnIgnoredFieldIsWrittenOnceAndThenLeftAlone(t *testing.T) {
	for name, c := range map[string]struct{ pointer, first, outside, second, want string }{
		"changed":             {"/data/a", `{a: ours}`, `{a: theirs}`, `{a: new, b: x}`, `{a: theirs, b: x}`},
		"removed":             {"/data/a", `{a: ours}`, `null`, `{a: ours, b: x}`, `{b: x}`},
		"no longer declared":  {"/data/a", `{a: ours}`, `{}`, `{b: x}`, `{a: ours, b: x}`},
		"its map is dropped":  {"/data/a", `{a: ours, b: x}`, `{}`, `{}`, `{a: ours}`},
		"with a slash":        {"/data/a~1b", `{a/b: ours}`, `{a/b: theirs}`, `{a/b: ours}`, `{a/b: theirs}`},
		"every key":           {"/data/*", `{a: ours}`, `{a: theirs}`, `{b: x}`, `{a: theirs}`},
		"a whole list":        {"/data/l/*", `{l: [a]}`, `{l: [b, c]}`, `{l: [a], b: x}`, `{l: [b, c], b: x}`},
		"one of some strings": {"/data/l/1", `{l: [a, b]}`, `{l: [a, c]}`, `{l: [d, b]}`, `{l: [d, c]}`},
		"in an item that has moved": {"/data/l/0/ca", `{l: [{name: a, ca: x}]}`, `{l: [{name: other}, {name: a, ca: real}]}`,
			`{l: [{name: a, ca: x, v: 1}]}`, `{l: [{name: a, ca: real, v: 1}, {name: other}]}`},
		"in every item but a new one": {"/data/l/*/ca", `{l: [{name: a, ca: x}]}`, `{l: [{name: a, ca: real}]}`,
			`{l: [{name: b, ca: x}, {name: a}]}`, `{l: [{name: b, ca: x}, {name: a, ca: real}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				first, second := f.declare("a", c.first), f.declare("a", c.second)
				first.IgnoreFields, second.IgnoreFields = []string{c.pointer}, []string{c.pointer}
				f.finished(first, nil)
				f.equal("created", f.data(), kube.Map(first.Declared.Object, "data"))
				f.Edit(ref, "data: "+c.outside)
				found, err := f.run("us").Refresh(f.Context(), first)
				f.must(err)
				f.equal("drift", found.Drift, (*kube.Object)(nil))
				f.finished(second, &first)
				f.equal("updated", f.data(), kube.Map(f.declare("a", c.want).Declared.Object, "data"))
			})
		})
	}
}

func TestDriftBesideAnIgnoredFieldShowsThatFieldAsDeclared(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{a: ours, b: ours}")
		o.IgnoreFields = []string{"/data/a", "/metadata/annotations"}
		f.Edit(ref, "data: {a: theirs, b: theirs}")
		found, err := f.run("us").Refresh(f.Context(), o)
		f.must(err)
		f.equal("drift", found.Drift, f.declare("a", "{a: ours, b: theirs}").Declared)
		applied, err := f.apply(o, &o)
		f.must(err)
		f.equal("settled", lifecycle.Settled(applied.Object), false)
	})
}

func TestAnUpdateDoesNotClaimAnIgnoredFieldFromItsOwner(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{a: ours}")
		o.AnyKind, o.IgnoreFields = true, []string{"/data/a"}
		f.Edit(ref, "data: {a: theirs}")
		f.finished(o, &o)
		owned := kube.FieldsOwnedBy(f.Object(ref), kube.FieldManager).String()
		f.equal("we own it", strings.Contains(owned, ".data.a"), false)
		f.equal("data", f.data(), kube.Fields{"a": "theirs"})
	})
}
