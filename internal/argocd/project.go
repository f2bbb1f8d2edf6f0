package argocd

import (
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// Project is the declared part of an AppProject. The tags are the fields of its spec.
type Project struct {
	Name                string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Finalizers          []string          `json:"-"`
	Extra               kube.Fields       `json:"-"`

	Description                string               `json:"description,omitempty"`
	SourceRepos                []string             `json:"sourceRepos,omitempty"`
	SourceNamespaces           []string             `json:"sourceNamespaces,omitempty"`
	Destinations               []ProjectDestination `json:"destinations,omitempty"`
	ClusterResourceWhitelist   []GroupKind          `json:"clusterResourceWhitelist,omitempty"`
	ClusterResourceBlacklist   []GroupKind          `json:"clusterResourceBlacklist,omitempty"`
	NamespaceResourceWhitelist []GroupKind          `json:"namespaceResourceWhitelist,omitempty"`
	NamespaceResourceBlacklist []GroupKind          `json:"namespaceResourceBlacklist,omitempty"`
	Roles                      []Role               `json:"roles,omitempty"`
	SyncWindows                []SyncWindow         `json:"syncWindows,omitempty"`
}

// ProjectDestination holds globs for where a project's Applications may deploy. It may have both a Server and a Name.
type ProjectDestination Destination

// FitsArguments is false for a value that only extra can hold.
func (d ProjectDestination) FitsArguments() bool { return d.Server != "" || d.Name != "" }

// GroupKind holds globs for kinds. The CRD requires the group, which is empty for the core one.
type GroupKind struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
}

// FitsArguments is false for a value that only extra can hold.
func (g GroupKind) FitsArguments() bool { return g.Kind != "" }

// Role is a set of rights within a project. Argo CD lists the role's tokens beside them, and those are never declared:
// a list from an earlier day would revoke each newer token and revive the revoked ones.
type Role struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Policies    []string `json:"policies,omitempty"`
	Groups      []string `json:"groups,omitempty"`
}

// SyncWindow is a recurring time in which syncs are allowed or denied.
type SyncWindow struct {
	Kind         string   `json:"kind"`
	Schedule     string   `json:"schedule"`
	Duration     string   `json:"duration"`
	TimeZone     string   `json:"timeZone,omitempty"`
	Applications []string `json:"applications,omitempty"`
	Namespaces   []string `json:"namespaces,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	ManualSync   bool     `json:"manualSync,omitempty"`
}

// Object returns the declared fields only.
func (p Project) Object(namespace string) *kube.Object {
	obj := kinds.AppProject.Named(namespace, p.Name).New()
	kube.SetMetadata(obj, p.Labels, p.Annotations)
	kube.SetList(obj.Object, p.Finalizers, "metadata", "finalizers")
	obj.Object["spec"] = specs.Joined(kube.Encode(p), p.Extra)
	return obj
}

// SplitProject is the inverse of Object. A field that earlier has in its Extra stays there.
func SplitProject(obj *kube.Object, earlier Project) Project {
	spec := specWithoutTokens(obj)
	leave := specs.Leaving(earlier.Extra)
	if checkRoles(obj.GetName(), kube.Decode[Project](spec).Roles) != nil {
		leave["roles"] = true
	}
	// An empty list here allows no namespaced kind, where no list allows all, and blocks cannot tell the two apart.
	if list, present := spec["namespaceResourceWhitelist"].([]any); present && len(list) == 0 {
		leave["namespaceResourceWhitelist"] = true
	}
	p, extra := specs.Split[Project](spec, leave)
	p.Name, p.Labels, p.Annotations, p.Finalizers, p.Extra = obj.GetName(), obj.GetLabels(), obj.GetAnnotations(), obj.GetFinalizers(), extra
	return p
}

func specWithoutTokens(project *kube.Object) kube.Fields {
	spec := specs.Joined(kube.Fields{}, kube.Map(project.Object, "spec"))
	for _, role := range kube.Maps(spec, "roles") {
		delete(role, "jwtTokens")
	}
	return spec
}

// ConformProject is the lifecycle.Managed hook for an AppProject. Argo CD's API respells policies and fills in time zones.
func ConformProject(declared, live *kube.Object) {
	for _, role := range kube.Maps(declared.Object, "spec", "roles") {
		for _, liveRole := range kube.Maps(live.Object, "spec", "roles") {
			policies := kube.Strings(liveRole, "policies")
			if slices.EqualFunc(kube.Strings(role, "policies"), policies, samePolicy) {
				kube.SetList(role, policies, "policies")
			}
		}
	}
	windows, liveWindows := kube.Maps(declared.Object, "spec", "syncWindows"), kube.Maps(live.Object, "spec", "syncWindows")
	for i := range min(len(windows), len(liveWindows)) {
		if windows[i]["timeZone"] == nil && liveWindows[i]["timeZone"] == "UTC" {
			windows[i]["timeZone"] = "UTC"
		}
	}
}

func samePolicy(a, b string) bool { return slices.Equal(policyParts(a), policyParts(b)) }

// CompareProjectRules is the AlsoCompare of an AppProject. A project is a fence, so a destination, a kind, a role or a window
// that someone adds by hand is drift, even where the configuration has none. So is a field with no argument that is known
// to loosen the fence. Any other field is left alone.
func CompareProjectRules(compared, live *kube.Object) {
	spec := kube.Map(compared.Object, "spec")
	forgetLostEmptyValues(spec, kube.Map(live.Object, "spec"))
	rules := rulesOf(kube.Map(live.Object, "spec"))
	for key, list := range rules {
		items, declared := kube.Maps(rules, key), kube.Maps(spec, key)
		for i, item := range items {
			maps.DeleteFunc(item, func(_ string, value any) bool { return value == "" })
			if len(items) == len(declared) {
				maps.Copy(item, declared[i]) // It may have fields from extra. Only which fields it has counts here, not their values.
			}
		}
		spec[key] = list
	}
}

// syncAccounts is the part of a project's spec that says as which service accounts Argo CD syncs its Applications.
type syncAccounts struct {
	Accounts []struct {
		Server    string `json:"server"`
		Namespace string `json:"namespace"`
		Name      string `json:"defaultServiceAccount"`
	} `json:"destinationServiceAccounts,omitempty"`
}

// rulesOf returns the fields of a project's spec whose addition is drift.
func rulesOf(spec kube.Fields) kube.Fields {
	rules := kube.Encode(kube.Decode[Project](spec))
	delete(rules, "description")
	maps.Copy(rules, kube.Encode(kube.Decode[syncAccounts](spec)))
	windows := kube.Maps(rules, "syncWindows")
	for i, window := range kube.Maps(spec, "syncWindows") {
		// With this, a window covers only the Applications that match all of its lists.
		if i < len(windows) && kube.Bool(window, "andOperator") {
			windows[i]["andOperator"] = true
		}
	}
	return rules
}
