package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Where several wildcard health checks match a kind, Argo CD picks one at random each time.

// crossplaneScript is the Crossplane health check. isComposite is a Lua expression.
func crossplaneScript(isComposite string) string {
	return fmt.Sprintf("%slocal composite = %s\n%s", conditionsLua, isComposite, crossplaneLua)
}

// crossplaneChecks gives a built-in wildcard and the composite groups that it matches one and the same script.
func (s Settings) crossplaneChecks() (checks []HealthCheck) {
	scripts := map[string]string{}
	if slices.Contains(s.BuiltinHealthChecks, "crossplane") {
		for _, pattern := range []string{"*.crossplane.io", "*.upbound.io"} {
			matched := slices.DeleteFunc(slices.Clone(s.CompositeGroups), func(group string) bool {
				return strings.Contains(group, "*") || !globsOverlap(pattern, group)
			})
			script := crossplaneScript(inGroups(matched))
			checks = append(checks, HealthCheck{pattern, "*", script})
			for _, group := range matched {
				scripts[group] = script
			}
		}
	}
	for _, group := range s.CompositeGroups {
		script, shared := scripts[group]
		if !shared {
			script = crossplaneScript("true")
		}
		checks = append(checks, HealthCheck{group, "*", script})
	}
	return checks
}

// inGroups is Lua for "obj is in one of these API groups". Argo CD gives scripts no string library, so it
// tests for the prefix "<group>/" by order: "0" is the character after "/".
func inGroups(groups []string) string {
	if len(groups) == 0 {
		return "false"
	}
	return strings.Join(kube.MapSlice(slices.Sorted(slices.Values(groups)), func(group string) string {
		return fmt.Sprintf("(obj.apiVersion > %q and obj.apiVersion < %q)", group+"/", group+"0")
	}), " or ")
}

// AmbiguousChecks names each pair of wildcard health checks that can match one kind with different scripts,
// of which s declares at least one. configMap, which may be nil, has the checks of others.
func (s Settings) AmbiguousChecks(configMap *kube.Object, prior *Settings) (pairs []string) {
	ours := s.wildcardScripts()
	all := wildcardScriptsIn(configMap)
	if prior != nil {
		for pattern := range prior.wildcardScripts() {
			delete(all, pattern)
		}
	}
	maps.Copy(all, ours)
	patterns := slices.Sorted(maps.Keys(all))
	for i, a := range patterns {
		for _, b := range patterns[i+1:] {
			if (ours[a] != "" || ours[b] != "") && all[a] != all[b] && patternsOverlap(a, b) {
				pairs = append(pairs, a+" and "+b)
			}
		}
	}
	return pairs
}

func (s Settings) wildcardScripts() map[string]string {
	scripts := map[string]string{}
	for _, check := range s.healthChecks() {
		if pattern := check.pattern(); strings.Contains(pattern, "*") {
			scripts[pattern] = check.Lua
		}
	}
	return scripts
}

// wildcardScriptsIn finds none in YAML that does not parse, which the write reports.
func wildcardScriptsIn(configMap *kube.Object) map[string]string {
	scripts := map[string]string{}
	if configMap == nil {
		return scripts
	}
	var customizations kube.Fields
	text := kube.String(configMap.Object, "data", wildcardsKey)
	if kube.CheckYAMLSize(text) != nil || yaml.Unmarshal([]byte(text), &customizations) != nil {
		return scripts
	}
	for pattern := range customizations {
		if script := kube.String(customizations, pattern, "health.lua"); script != "" && strings.Contains(pattern, "*") {
			scripts[pattern] = script
		}
	}
	return scripts
}

// pattern is the check's key in resource.customizations.
func (c HealthCheck) pattern() string { return strings.TrimPrefix(c.Group+"/"+c.Kind, "/") }

// patternsOverlap compares group and kind apart, because neither can hold a slash.
func patternsOverlap(a, b string) bool {
	groupA, kindA, splitA := strings.Cut(a, "/")
	groupB, kindB, splitB := strings.Cut(b, "/")
	if splitA && splitB {
		return globsOverlap(groupA, groupB) && globsOverlap(kindA, kindB)
	}
	return globsOverlap(a, b)
}

// globsOverlap reports whether some text matches both patterns, in which * is any text.
func globsOverlap(a, b string) bool {
	partsA, partsB := strings.Split(a, "*"), strings.Split(b, "*")
	if len(partsA) == 1 {
		return matches(partsB, a)
	}
	if len(partsB) == 1 {
		return matches(partsA, b)
	}
	// Each has a * that can take in the other's middle, so only the ends can disagree.
	endA, endB := partsA[len(partsA)-1], partsB[len(partsB)-1]
	return (strings.HasPrefix(partsA[0], partsB[0]) || strings.HasPrefix(partsB[0], partsA[0])) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// matches reports whether text is parts with anything between them.
func matches(parts []string, text string) bool {
	return regexp.MustCompile("^" + strings.Join(kube.MapSlice(parts, regexp.QuoteMeta), ".*") + "$").MatchString(text)
}
