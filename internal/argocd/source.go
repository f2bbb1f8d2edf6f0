package argocd

import (
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Source is where an Application's manifests come from.
type Source struct {
	RepoURL   string `json:"repoURL"`
	Revision  string `json:"targetRevision,omitempty"`
	Path      string `json:"path,omitempty"`
	Chart     string `json:"chart,omitempty"`
	Ref       string `json:"ref,omitempty"`
	Directory `json:"directory,omitzero"`
	Helm      *Helm      `json:"helm,omitzero"`
	Kustomize *Kustomize `json:"kustomize,omitzero"`
}

// Directory selects the plain manifests to read.
type Directory struct {
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
}

// Helm is how a chart is rendered.
type Helm struct {
	ReleaseName string         `json:"releaseName,omitempty"`
	Values      string         `json:"values,omitempty"`
	ValueFiles  []string       `json:"valueFiles,omitempty"`
	Parameters  HelmParameters `json:"parameters,omitempty"`
	SkipCRDs    bool           `json:"skipCrds,omitempty"`
}

// IsZero keeps an empty block out of the manifest.
func (h Helm) IsZero() bool { return kube.EncodesEmpty(h) }

// HelmParameters are values as for helm's --set.
type HelmParameters []helmParameter

type helmParameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// NewHelmParameters sorts values by name, so that the manifest is the same on every run.
func NewHelmParameters(values map[string]string) HelmParameters {
	var parameters HelmParameters
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parameters = append(parameters, helmParameter{name, values[name]})
	}
	return parameters
}

// Map is the inverse of NewHelmParameters. It returns nil for no parameters.
func (p HelmParameters) Map() map[string]string {
	if len(p) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, parameter := range p {
		values[parameter.Name] = parameter.Value
	}
	return values
}

// Kustomize overrides parts of a kustomization.
type Kustomize struct {
	NamePrefix        string            `json:"namePrefix,omitempty"`
	NameSuffix        string            `json:"nameSuffix,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	Images            []string          `json:"images,omitempty"`
	CommonLabels      map[string]string `json:"commonLabels,omitempty"`
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty"`
}

// IsZero keeps an empty block out of the manifest.
func (k Kustomize) IsZero() bool { return kube.EncodesEmpty(k) }
