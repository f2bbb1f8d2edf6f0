package argocd

import (
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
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

	Extra kube.Fields `json:"-"`
}

func (s Source) fields() kube.Fields { return specs.Joined(kube.Encode(s), s.Extra) }

// splitSource is the inverse of fields. It fails for a source that lacks what the block requires.
func splitSource(fields kube.Fields, earlier Source) (source Source, ok bool) {
	all := kube.Decode[Source](fields)
	source, extra := specs.Split[Source](withoutEmptyJsonnet(fields), specs.Leaving(earlier.Extra, all.excludedFields()...))
	source.Extra = extra
	located := source.Path != "" || source.Chart != "" || source.Ref != "" || len(extra) > 0
	return source, located && source.RepoURL != "" && strings.TrimSpace(source.RepoURL) == source.RepoURL
}

// excludedFields lists those that the block refuses beside the source's others.
func (s Source) excludedFields() (paths [][]string) {
	if s.Chart != "" && s.Revision == "" {
		paths = append(paths, []string{"chart"})
	} else if s.Chart != "" && s.Path != "" {
		paths = append(paths, []string{"path"})
	}
	if s.Helm != nil && s.Helm.ValuesObject != nil && s.Helm.Values != "" {
		paths = append(paths, []string{"helm", "values"})
	}
	if s.Helm != nil && s.Kustomize != nil {
		paths = append(paths, []string{"kustomize"})
	}
	if (s.Helm != nil || s.Kustomize != nil) && s.Directory != (Directory{}) {
		paths = append(paths, []string{"directory"})
	}
	return paths
}

// withoutEmptyJsonnet drops what Argo CD adds to each directory that it writes.
func withoutEmptyJsonnet(source kube.Fields) kube.Fields {
	if jsonnet := kube.Map(source, "directory", "jsonnet"); jsonnet != nil && len(jsonnet) == 0 {
		return specs.Without(source, "directory", "jsonnet")
	}
	return source
}

// Directory selects the plain manifests to read.
type Directory struct {
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
}

// Helm is how a chart is rendered.
type Helm struct {
	ReleaseName  string         `json:"releaseName,omitempty"`
	Values       string         `json:"values,omitempty"`
	ValuesObject kube.Fields    `json:"valuesObject,omitzero"`
	ValueFiles   []string       `json:"valueFiles,omitempty"`
	Parameters   HelmParameters `json:"parameters,omitempty"`
	SkipCRDs     bool           `json:"skipCrds,omitempty"`

	IgnoreMissingValueFiles bool `json:"ignoreMissingValueFiles,omitempty"`
	PassCredentials         bool `json:"passCredentials,omitempty"`
}

// IsZero keeps an empty block out of the manifest.
func (h Helm) IsZero() bool { return kube.EncodesEmpty(h) }

// HelmParameters are values as for helm's --set and --set-string. Argo CD ignores their order.
type HelmParameters []helmParameter

type helmParameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString,omitempty"`
}

// NewHelmParameters sorts by name, so that the manifest is the same on every run.
func NewHelmParameters(values, texts map[string]string) HelmParameters {
	var parameters HelmParameters
	for name, value := range values {
		parameters = append(parameters, helmParameter{Name: name, Value: value})
	}
	for name, text := range texts {
		parameters = append(parameters, helmParameter{Name: name, Value: text, ForceString: true})
	}
	slices.SortStableFunc(parameters, func(a, b helmParameter) int { return strings.Compare(a.Name, b.Name) })
	return parameters
}

// Map returns the parameters that are forced to be strings, or else the others. It returns nil for none.
func (p HelmParameters) Map(forceString bool) map[string]string {
	values := map[string]string{}
	for _, parameter := range p {
		if parameter.ForceString == forceString {
			values[parameter.Name] = parameter.Value
		}
	}
	if len(values) == 0 {
		return nil
	}
	return values
}

// FitsArguments is false for a value that only extra can hold.
func (p HelmParameters) FitsArguments() bool {
	names := kube.MapSlice(p, func(parameter helmParameter) string { return parameter.Name })
	slices.Sort(names)
	return len(slices.Compact(names)) == len(p) && !slices.Contains(names, "")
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
