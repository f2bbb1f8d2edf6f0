// Package settings owns single entries of argocd-cm, and keeps a record of them on the ConfigMap.
package settings

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Keys of argocd-cm.
const (
	TrackingMethodKey = "application.resourceTrackingMethod"
	RespectRBACKey    = "resource.respectRBAC"
	ExclusionsKey     = "resource.exclusions"
	// wildcardsKey is the only place where a health check can cover more than one kind.
	wildcardsKey = "resource.customizations"
)

// BuiltinHealthChecks names the health checks that the provider ships.
var BuiltinHealthChecks = []string{"application", "control_plane", "crossplane"}

var (
	//go:embed health/conditions.lua
	conditionsLua string
	//go:embed health/control_plane.lua
	controlPlaneLua string
	//go:embed health/crossplane.lua
	crossplaneLua string
	//go:embed health/application.lua
	applicationLua string
)

// Settings is the part of argocd-cm that one resource declares. Its JSON is kept on the ConfigMap, as a released format.
type Settings struct {
	TrackingMethod      string                    `json:"trackingMethod,omitempty"`
	RespectRBAC         string                    `json:"respectRBAC,omitempty"`
	BuiltinHealthChecks []string                  `json:"builtinHealthChecks,omitempty"`
	CompositeGroups     []string                  `json:"compositeGroups,omitempty"`
	HealthChecks        []HealthCheck             `json:"healthChecks,omitempty"`
	Exclusions          []Exclusion               `json:"exclusions,omitempty"`
	IgnoreDifferences   []argocd.IgnoreDifference `json:"ignoreDifferences,omitempty"`
	Entries             map[string]string         `json:"entries,omitempty"`
	Overwrite           bool                      `json:"overwrite,omitempty"`
}

// HealthCheck is Lua for one kind, or with wildcards for several.
type HealthCheck struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Lua   string `json:"lua"`
}

// Exclusion is an item of resource.exclusions.
type Exclusion struct {
	APIGroups []string `json:"apiGroups,omitempty"`
	Kinds     []string `json:"kinds,omitempty"`
	Clusters  []string `json:"clusters,omitempty"`
}

func (s Settings) healthChecks() []HealthCheck {
	builtin := map[string][]HealthCheck{
		"application":   {{"argoproj.io", "Application", applicationLua}},
		"control_plane": {{"spaces.upbound.io", "ControlPlane", conditionsLua + controlPlaneLua}},
	}
	checks := slices.Clone(s.HealthChecks)
	for _, name := range s.BuiltinHealthChecks {
		checks = append(checks, builtin[name]...)
	}
	return append(checks, s.crossplaneChecks()...)
}

// entries returns each entry that the settings put in argocd-cm, with its value.
func (s Settings) entries() (map[entryKey]string, error) {
	entries := map[entryKey]string{}
	var err error
	add := func(at entryKey, value string) {
		if _, twice := entries[at]; twice {
			err = fmt.Errorf("%s is set twice: remove one", at)
		}
		if value != "" {
			entries[at] = value
		}
	}
	for key, value := range s.Entries {
		add(entryKey{Key: key}, value)
	}
	for key, value := range map[string]string{TrackingMethodKey: s.TrackingMethod, RespectRBACKey: s.RespectRBAC} {
		if value != "" {
			add(entryKey{Key: key}, value)
		}
	}
	for _, check := range s.healthChecks() {
		if strings.Contains(check.Group+check.Kind, "*") {
			add(entryKey{wildcardsKey, check.pattern()}, canonical(kube.Fields{"health.lua": check.Lua}))
		} else {
			add(entryKey{Key: customizationKey("health", check.Group, check.Kind)}, check.Lua)
		}
	}
	for _, exclusion := range s.Exclusions {
		add(entryKey{ExclusionsKey, canonical(exclusion)}, present)
	}
	for _, ignored := range s.IgnoreDifferences {
		key := customizationKey("ignoreDifferences", ignored.Group, ignored.Kind)
		ignored.Group = ""
		ignored.Kind = ""
		text, _ := yaml.Marshal(kube.Encode(ignored)) // Lists of strings always encode.
		add(entryKey{Key: key}, string(text))
	}
	return entries, err
}

func customizationKey(what, group, kind string) string {
	return "resource.customizations." + what + "." + strings.TrimPrefix(group+"_"+kind, "_")
}

// Names lists each entry that the settings put in argocd-cm.
func (s Settings) Names() ([]string, error) {
	entries, err := s.entries()
	return namesOf(entries), err
}

func namesOf(entries map[entryKey]string) []string {
	names := []string{}
	for key := range entries {
		names = append(names, key.String())
	}
	slices.Sort(names)
	return names
}

// IsSharedKey reports whether a key holds a list or map to which settings only add.
func IsSharedKey(key string) bool { return key == ExclusionsKey || key == wildcardsKey }
