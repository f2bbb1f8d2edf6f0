package upjet

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The fixtures give a schema by example: a type's name, a list of one element, or a block.
// A block whose only key is "*" is a map, and a name that ends in "!" is required.
const (
	// changeable is in forProvider, initProvider and atProvider.
	changeable = `
size: number
tier: string
public: boolean
document: string
route53ZoneId: string
port1: number
zones: set
command: [string]
tags: {"*": string}
limits: {"*": number}
backup: {days: number, window: string, allow: {}}
rule: [{port: number, cidr: string}]
login: [{user: string}]
tokenWoVersion: number
`
	specOnly = `
passwordSecretRef: &key {name: string, key: string}
tokenWoSecretRef: *key
keysSecretRef: [*key]
envSecretRef: {name: string}
tierRef: &reference {name: string, policy: {resolve: string}}
clientSecretRef: *reference
`
	statusOnly = `
id: string
arn: string
tagsAll: {"*": string}
policy: string
requestPayer: string
ingress: [{port: number}]
addresses: [string]
`
)

func fields(tb testing.TB, text string) kube.Fields {
	tb.Helper()
	parsed, err := kube.ParseYAML[kube.Fields](text)
	if err != nil {
		tb.Fatalf("%v in %s", err, text)
	}
	return parsed
}

func schemaOf(example any) kube.Fields {
	switch typed := example.(type) {
	case []any:
		return kube.Fields{"type": "array", "items": schemaOf(typed[0])}
	case kube.Fields:
		if element := typed["*"]; element != nil {
			return kube.Fields{"type": "object", "additionalProperties": schemaOf(element)}
		}
		properties, required := kube.Fields{}, []any{}
		for key, value := range typed {
			name, isRequired := strings.CutSuffix(key, "!")
			if properties[name] = schemaOf(value); isRequired {
				required = append(required, name)
			}
		}
		return kube.Fields{"type": "object", "properties": properties, "required": required}
	}
	if example == "set" {
		return kube.Fields{"type": "array", "items": schemaOf("string"), "x-kubernetes-list-type": "set"}
	}
	return kube.Fields{"type": example}
}

func crdOf(group, kind string, forProvider, initProvider, atProvider kube.Fields) *kube.Object {
	root := schemaOf(kube.Fields{
		"spec":   kube.Fields{"forProvider": forProvider, "initProvider": initProvider, "managementPolicies": []any{"string"}},
		"status": kube.Fields{"atProvider": atProvider},
	})
	return &kube.Object{Object: kube.Fields{"spec": kube.Fields{
		"group": group, "names": kube.Fields{"kind": kind}, "scope": "Namespaced",
		"versions": []any{kube.Fields{"name": "v1", "served": true, "storage": true, "schema": kube.Fields{"openAPIV3Schema": root}}},
	}}}
}

func read(tb testing.TB, crd *kube.Object) *Kind {
	tb.Helper()
	k, err := ReadKind(crd, "")
	if err != nil {
		tb.Fatal(err)
	}
	return k
}

// small is a kind that has only these arguments.
func small(tb testing.TB, group, kind, arguments string) *Kind {
	tb.Helper()
	spec := fields(tb, arguments)
	return read(tb, crdOf(group, kind, spec, spec, kube.MergePatch(spec, kube.Fields{"id": "string"})))
}

func databaseCRD(tb testing.TB) *kube.Object {
	tb.Helper()
	init := fields(tb, changeable+specOnly)
	kube.Maps(init, "login")[0]["passwordSecretRef"] = init["passwordSecretRef"]
	return crdOf("db.cloud.m.example.com", "Database",
		kube.MergePatch(init, kube.Fields{"region!": "string"}), init, fields(tb, changeable+statusOnly+"region: string"))
}

func database(tb testing.TB) *Kind {
	tb.Helper()
	return read(tb, databaseCRD(tb))
}

// state is a database's Terraform object with more attributes.
func state(tb testing.TB, more string) kube.Fields {
	tb.Helper()
	from := fields(tb, `{id: dbs/orders, name: orders, region: north}`)
	for name, value := range fields(tb, more) {
		from[name] = value
	}
	return from
}

// mapped returns the mapping as it comes back from state.
func mapped(tb testing.TB, k *Kind, from kube.Fields) Mapping {
	tb.Helper()
	m, err := k.Map(from)
	if err != nil {
		tb.Fatal(err)
	}
	var stored Mapping
	if err := json.Unmarshal([]byte(toJSON(m)), &stored); err != nil {
		tb.Fatal(err)
	}
	if diff := cmp.Diff(m, stored); diff != "" {
		tb.Fatalf("the mapping changed in JSON (-before +after):\n%s", diff)
	}
	return stored
}

func built(tb testing.TB, k *Kind, m Mapping, o Overrides) Spec {
	tb.Helper()
	spec, err := k.Build(m, o)
	if err != nil {
		tb.Fatal(err)
	}
	return spec
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
