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
	contains(t, unintended.Advice(), `ignore = ["port_1"]`, `for_provider = yamlencode({ rule = [{ cidr = "c", port = 1 }], tags = { "a/b" = "$${x}" } })`)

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
