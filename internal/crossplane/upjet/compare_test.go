package upjet

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestCompare(t *testing.T) {
	k := database(t)
	for name, c := range map[string]struct {
		spec, ignored, observed string
		want                    []string
	}{
		"another value":            {spec: `{size: 1, backup: {days: 1}}`, observed: `{size: 2, backup: {days: 2}}`, want: []string{"backup.0.days", "size"}},
		"only in the spec":         {spec: `{public: false, backup: {allow: {}}}`, want: []string{"backup.0.allow", "public"}},
		"only in the cloud":        {observed: `{tier: a, tags: {b: ""}, rule: [{port: 1}]}`, want: []string{"rule.0.port", "tags.b", "tier"}},
		"unset in the cloud":       {observed: `{tier: "", size: 0, public: false, zones: [], backup: {days: 0}}`},
		"empty is absent":          {spec: `{tier: "", zones: []}`},
		"outputs and references":   {spec: `{tierRef: {name: a}, passwordSecretRef: {name: a, key: b}}`, observed: `{id: a, policy: p, ingress: [{port: 1}]}`},
		"Crossplane's tags":        {spec: `tags: {a: b}`, observed: `tags: {a: b, crossplane-name: x}`},
		"sets in any order":        {spec: `{zones: [a, b], rule: [{port: 1}, {port: 2}]}`, observed: `{zones: [b, a], rule: [{port: 2}, {port: 1, cidr: ""}]}`},
		"repeats count":            {spec: `{zones: [a, a], rule: [{port: 1}, {port: 1}]}`, observed: `{zones: [a, b], rule: [{port: 1}]}`, want: []string{"rule.1.port", "zones"}},
		"lists in their order":     {spec: `command: [a, b]`, observed: `command: [b, a]`, want: []string{"command"}},
		"the field of a set block": {spec: `rule: [{port: 1, cidr: a}, {port: 2}]`, observed: `rule: [{port: 2}, {port: 1, cidr: b}]`, want: []string{"rule.0.cidr"}},
		"JSON by meaning":          {spec: `document: '{"a": 1.0, "b": [2]}'`, observed: `document: ' {"b":[2],"a":1}'`},
		"JSON that differs":        {spec: `{document: '{"a": 1}', tier: "1.0"}`, observed: `{document: '{"a": 2}', tier: "1"}`, want: []string{"document", "tier"}},
		"what is ignored": {
			spec: `{tags: {}, rule: [{port: 1}]}`, ignored: `{size: 1, tags: {a: b}, rule: [{cidr: a}], backup: {days: 1}}`,
			observed: `{size: 2, tags: {a: c, d: e}, rule: [{port: 1, cidr: b}], backup: {window: w}}`, want: []string{"tags.d"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := Spec{ForProvider: fields(t, c.spec), InitProvider: fields(t, c.ignored)}
			equal(t, "paths", k.Compare(Mapping{}, spec, fields(t, c.observed)).Paths(), c.want)
		})
	}
}

func TestDifferencesExplainThemselves(t *testing.T) {
	k := database(t)
	m := mapped(t, k, state(t, `{port_1: 1, size: 1, rule: [{port: 1}]}`))
	o := Overrides{ForProvider: fields(t, `size: 5`)}
	observed := fields(t, `{region: north, port1: 2, size: 1, tags: {a/b: "${x}"}, rule: [{port: 1, cidr: c}]}`)
	unintended, intended := k.Compare(m, built(t, k, m, o), observed).Split()

	equal(t, "intended", intended.Paths(), []string{"size"})
	equal(t, "within", unintended.Within([]string{"rule", "port"}).Paths(), []string{"rule.0.cidr"})
	equal(t, "table", unintended.Table(), `  field        Terraform  observed
  port_1       1          2
  rule.0.cidr  (absent)   "c"
  tags.a/b     (absent)   "${x}"`)
	contains(t, unintended.Advice(true), `ignore = ["port_1"]`, `for_provider = yamlencode({ rule = [{ cidr = "c", port = 1 }], tags = { "a/b" = "$${x}" } })`)

	advised := Overrides{Ignore: []string{"port_1"}, ForProvider: fields(t, `{rule: [{cidr: c, port: 1}], tags: {a/b: "${x}"}}`)}
	equal(t, "after the advice", k.Compare(m, built(t, k, m, advised), observed).Paths(), nil)
}

func TestTableShowsWhereLongValuesDiffer(t *testing.T) {
	long := strings.Repeat("é", 300)
	table := Differences{{Path: "document", Want: long + "ONE" + long, Observed: long + "TWO" + long}}.Table()
	contains(t, table, "éONEé", "éTWOé")
	if width := len([]rune(table)); width > 300 {
		t.Errorf("the table has %d characters:\n%s", width, table)
	}
}

func TestAttributes(t *testing.T) {
	k := small(t, "a.example.com", "Thing", `{port1: number, size: number, backup: {days: number}, single: {a: string}, rule: [{a: string}], tags: {"*": string}}`)
	m := mapped(t, k, fields(t, `{id: a, name: a, port_1: null, single: {a: b}}`))
	text, block := Type{Shape: String}, Type{Shape: Object, Attributes: map[string]Type{"a": {Shape: String}}}
	equal(t, "type", k.AttributesType(m), Type{Shape: Object, Attributes: map[string]Type{
		"id": text, "name": text, "port_1": {Shape: Number}, "size": {Shape: Number}, "single": block,
		"backup": {Shape: List, Element: &Type{Shape: Object, Attributes: map[string]Type{"days": {Shape: Number}}}},
		"rule":   {Shape: List, Element: &block}, "tags": {Shape: Map, Element: &text},
	}})
	equal(t, "values", k.Attributes(m, "a", fields(t, `{id: a, port1: 1, size: odd, backup: {}, single: {a: b}, tags: {aB: c}, other: 1}`)), kube.Fields{
		"id": "a", "name": "a", "port_1": int64(1), "size": nil, "backup": []any{kube.Fields{"days": nil}},
		"single": kube.Fields{"a": "b"}, "rule": nil, "tags": kube.Fields{"aB": "c"},
	})
	equal(t, "with nothing observed", len(k.Attributes(m, "a", nil)), 8)
}

func TestAnEmptyBlockCanBeAChoice(t *testing.T) {
	for name, c := range map[string]struct{ schema, allow, block string }{
		"objects": {`action: {allow: {extra: {a: string}}, block: {extra: {a: string}}}`, `action: {allow: {}}`, `action: {block: {}}`},
		"arrays":  {`action: [{allow: [{extra: [{a: string}]}], block: [{extra: [{a: string}]}]}]`, `action: [{allow: [{}]}]`, `action: [{block: [{extra: []}]}]`},
	} {
		k, spec := small(t, "a.example.com", "Firewall", c.schema), Spec{ForProvider: fields(t, c.allow)}
		equal(t, name+", the same", k.Compare(Mapping{}, spec, fields(t, c.allow)).Paths(), nil)
		equal(t, name+", swapped", len(k.Compare(Mapping{}, spec, fields(t, c.block))), 2)
	}
}

func TestFalseDiffersFromADefaultOfTrue(t *testing.T) {
	spec := fields(t, `{upgrade: boolean, public: boolean, days: number, auth: {password: boolean}}`)
	crd := crdOf("a.example.com", "Thing", spec, spec, kube.MergePatch(spec, kube.Fields{"id": "string"}))
	arguments := kube.Map(topOf(crd), "spec", "properties", "forProvider", "properties")
	kube.Set(arguments, "Whether to upgrade. Defaults to\ntrue.", "upgrade", "description")
	kube.Set(arguments, "Open when true. Default is false.", "public", "description")
	kube.Set(arguments, "The default value is 30.", "days", "description")
	kube.Set(arguments, "Default: `true`", "auth", "properties", "password", "description")
	k, observed := read(t, crd), fields(t, `{upgrade: false, public: false, days: 0, auth: {password: false}}`)

	equal(t, "without from", k.Compare(Mapping{}, Spec{}, observed).Paths(), []string{"days", "upgrade"})
	withBlock := k.Compare(Mapping{ID: "a"}, Spec{ForProvider: fields(t, `auth: {}`)}, observed)
	equal(t, "with from", withBlock.Paths(), []string{"auth.0.password", "upgrade"})
	contains(t, withBlock.Advice(true), `yamlencode({ auth = { password = false }, upgrade = false })`)
	equal(t, "when stated", k.Compare(Mapping{}, Spec{ForProvider: observed}, observed).Paths(), nil)
}

func TestIgnoringTagsCoversOnlyThoseInTheSpec(t *testing.T) {
	k := database(t)
	m := mapped(t, k, state(t, `tags: {a: b}`))
	spec := built(t, k, m, Overrides{Ignore: []string{"tags"}})
	contains(t, spec.Warning, "removes any other tag")
	equal(t, "paths", k.Compare(m, spec, fields(t, `{region: north, tags: {a: c, d: e}}`)).Paths(), []string{"tags.d"})
}

func TestAnInjectedIndexIsNoArgument(t *testing.T) {
	spec := fields(t, `action: [{index: string, type: string}]`)
	crd := crdOf("a.example.com", "Listener", spec, spec, kube.MergePatch(spec, kube.Fields{"id": "string"}))
	kube.Set(topOf(crd), "default", "spec", "properties", "forProvider", "properties", "action", "items", "properties", "index", "default")
	k := read(t, crd)

	m := mapped(t, k, fields(t, `{id: a, action: [{type: forward}]}`))
	equal(t, "after the server's default", k.Compare(m, built(t, k, m, Overrides{}), fields(t, `action: [{type: forward, index: default}]`)).Paths(), nil)

	m = mapped(t, k, fields(t, `{id: a, action: [{type: login}, {type: forward}]}`))
	two := built(t, k, m, Overrides{})
	equal(t, "keys", two.ForProvider, fields(t, `action: [{type: login, index: "0"}, {type: forward, index: "1"}]`))
	equal(t, "against status", k.Compare(m, two, m.ForProvider).Paths(), nil)
	equal(t, "keys of what is ignored", built(t, k, m, Overrides{Ignore: []string{"action.1.type"}}).InitProvider,
		fields(t, `action: [{index: "0"}, {type: forward, index: "1"}]`))
}
