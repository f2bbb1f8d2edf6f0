package acceptance

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// specMaker draws values that a CRD's schema accepts.
type specMaker struct {
	*rand.Rand
	// name is that of the object being made, which a project's policies have to repeat.
	name string
}

// awkward strings mean something else to YAML, HCL or a template if they are not quoted with care.
var awkward = []string{
	"", "a", "b", "web", "true", "no", "1", "0755", "1e3", "null", "~", "*", " a ", "a: b\n", "line\r\nline", "${x}", "%{x}", `"\`, "é✓", "# c", "2020-01-01",
}

// usual holds the values that most real objects have in a field. Without them nearly everything would end up in extra.
var usual = map[string][]string{
	"repoURL": {"https://git.example.com/a.git", "git@git.example.com:b.git"}, "path": {".", "apps/web"}, "targetRevision": {"HEAD", "1.2.3"},
	"syncOptions": {"CreateNamespace=true", "Prune=false"}, "duration": {"5s", "1h"}, "maxDuration": {"3m"}, "name": {"dev", "ops", "web"},
	"schedule": {"0 22 * * 1-5"}, "timeZone": {"UTC", "Europe/Berlin"}, "kind": {"allow", "deny"}, "groups": {"team"},
	"operator": {"In", "NotIn"}, "key": {"env", "tier"}, "values": {"dev", "prod"}, "matchLabels": {"prod"}, "type": {"RollingSync"},
	"policies": {"p, proj:NAME:dev, applications, get, NAME/*, allow", "p,proj:NAME:ops,logs,get,NAME/*,deny"},
}

func (g specMaker) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g specMaker, choices []T) T { return choices[g.IntN(len(choices))] }

func (g specMaker) value(key string, schema kube.Fields) any {
	if choices, _ := schema["enum"].([]any); len(choices) > 0 {
		return pick(g, choices)
	}
	switch kind := kube.String(schema, "type"); {
	case kube.Bool(schema, "x-kubernetes-int-or-string"):
		return pick(g, []any{int64(0), int64(2), "25%", "3"})
	case kind == "object" && schema["properties"] != nil:
		return g.object(schema)
	case kind == "object" && kube.Map(schema, "additionalProperties") != nil:
		entries := kube.Fields{}
		for range g.IntN(3) {
			entries[pick(g, []string{"env", "example.com/tier", "on"})] = g.value(key, kube.Map(schema, "additionalProperties"))
		}
		return entries
	case kind == "array":
		items := []any{}
		for range pick(g, []int{0, 1, 1, 1, 2, 2}) {
			items = append(items, g.value(key, kube.Map(schema, "items")))
		}
		return items
	case kind == "string" && (schema["pattern"] != nil || schema["minLength"] != nil):
		return "apps/web"
	case kind == "string" && usual[key] != nil && !g.oneIn(8):
		return strings.ReplaceAll(pick(g, usual[key]), "NAME", g.name)
	case kind == "string":
		return pick(g, awkward)
	case kind == "boolean":
		return g.oneIn(2)
	case kind == "integer":
		return pick(g, []int64{-2, -1, 0, 1, 2, 10})
	}
	return g.freeForm()
}

// rare fields are large, or make Argo CD ignore their neighbours.
var rare = []string{"sourceHydrator", "plugin", "scmProvider", "pullRequest", "clusterDecisionResource", "matrix", "merge", "jwtTokens", laterField}

func (g specMaker) object(schema kube.Fields) kube.Fields {
	properties, object := kube.Map(schema, "properties"), kube.Fields{}
	isGenerator := properties["clusters"] != nil && properties["list"] != nil
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		chance := 2
		if slices.Contains(rare, key) || key == "template" || (isGenerator && key != "clusters") {
			chance = 10
		}
		if slices.Contains(kube.Strings(schema, "required"), key) || g.oneIn(chance) {
			object[key] = g.value(key, kube.Map(properties, key))
		}
	}
	// The CRD leaves it to the controller to refuse an Application with no source, and a generator of no kind.
	if properties["sources"] != nil && len(kube.Maps(object, "sources")) == 0 && object["source"] == nil {
		object["source"] = g.object(kube.Map(properties, "source"))
	}
	if isGenerator && len(object) == 0 {
		object["clusters"] = g.object(kube.Map(properties, "clusters"))
	}
	return object
}

// freeForm is for fields such as Helm's values, where a null, a zero and an empty map each mean something.
func (g specMaker) freeForm() kube.Fields {
	object := kube.Fields{}
	for range g.IntN(4) {
		object[pick(g, []string{"a", "replicas", "y", "a.b"})] = pick(g, []any{
			nil, false, int64(0), int64(1 << 60), 0.5, pick(g, awkward), []any{}, []any{"x", nil}, kube.Fields{}, kube.Fields{"gone": nil},
		})
	}
	return object
}

// laterField stands for one that a later Argo CD adds.
const laterField = "addedLater"

func addLaterField(schema kube.Fields) {
	properties := kube.Map(schema, "properties")
	for key := range properties {
		addLaterField(kube.Map(properties, key))
	}
	if items := kube.Map(schema, "items"); items != nil {
		addLaterField(items)
	}
	if properties != nil && properties["matchLabels"] == nil {
		properties[laterField] = kube.Fields{"type": "integer"}
	}
}

// presenceMatters lists the fields that Argo CD reads differently when they are empty than when they are absent.
var presenceMatters = []string{"automated", "retry", "plugin", "clusters", "managedNamespaceMetadata", "orphanedResources", "generators"}

// verbatim lists the maps in which even an empty value counts. Helm's parameters, which have a name, are not among them.
var verbatim = []string{"valuesObject", "elements", "parameters", "matchLabels", "labels", "annotations", "commonLabels", "commonAnnotations", "values"}

// meaning returns a value without what Argo CD cannot tell from nothing.
func meaning(key string, value any) any {
	switch typed := value.(type) {
	case kube.Fields:
		if slices.Contains(verbatim, key) && typed["name"] == nil && (len(typed) > 0 || key == "valuesObject") {
			return typed
		}
		kept := kube.Fields{}
		for name, field := range typed {
			if field = meaning(name, field); field != nil {
				kept[name] = field
			}
		}
		if len(kept) > 0 || slices.Contains(presenceMatters, key) {
			return kept
		}
	case []any:
		items := kube.MapSlice(typed, func(item any) any {
			if fields, isMap := item.(kube.Fields); isMap {
				return meaning(key, fields)
			}
			return item
		})
		if len(items) > 0 || key == "namespaceResourceWhitelist" {
			return items
		}
	default:
		isDefault := (key == "limit" && value == int64(0)) || (key == "project" && value == "default")
		isOptional := slices.Contains([]string{"enabled", "warn"}, key)
		if !isDefault && value != "" && (value != false || isOptional) {
			return value
		}
	}
	return nil
}
