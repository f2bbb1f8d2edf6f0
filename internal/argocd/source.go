package argocd

import (
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Source is where an Application's manifests come from.
type Source struct {
	RepoURL, Revision, Path, Chart, Ref string
	Recurse                             bool
	Include, Exclude                    string
	Helm                                *Helm
	Kustomize                           *Kustomize
}

// Helm is how a chart is rendered.
type Helm struct {
	ReleaseName, Values string
	ValueFiles          []string
	Parameters          map[string]string
	SkipCRDs            bool
}

// Kustomize is what is laid over a kustomization.
type Kustomize struct {
	NamePrefix, NameSuffix, Namespace string
	Images                            []string
	CommonLabels, CommonAnnotations   map[string]string
}

func (s Source) fields() kube.Fields {
	f := kube.Fields{"repoURL": s.RepoURL}
	kube.SetNonZero(f, s.Revision, "targetRevision")
	kube.SetNonZero(f, s.Path, "path")
	kube.SetNonZero(f, s.Chart, "chart")
	kube.SetNonZero(f, s.Ref, "ref")
	kube.SetNonZero(f, s.Recurse, "directory", "recurse")
	kube.SetNonZero(f, s.Include, "directory", "include")
	kube.SetNonZero(f, s.Exclude, "directory", "exclude")
	if h := s.Helm; h != nil {
		kube.SetNonZero(f, h.ReleaseName, "helm", "releaseName")
		kube.SetNonZero(f, h.Values, "helm", "values")
		kube.SetNonZero(f, h.SkipCRDs, "helm", "skipCrds")
		kube.SetList(f, h.ValueFiles, "helm", "valueFiles")
		kube.SetList(f, kube.MapSlice(slices.Sorted(maps.Keys(h.Parameters)), func(name string) kube.Fields {
			return kube.Fields{"name": name, "value": h.Parameters[name]}
		}), "helm", "parameters")
	}
	if k := s.Kustomize; k != nil {
		kube.SetNonZero(f, k.NamePrefix, "kustomize", "namePrefix")
		kube.SetNonZero(f, k.NameSuffix, "kustomize", "nameSuffix")
		kube.SetNonZero(f, k.Namespace, "kustomize", "namespace")
		kube.SetList(f, k.Images, "kustomize", "images")
		kube.SetStringMap(f, k.CommonLabels, "kustomize", "commonLabels")
		kube.SetStringMap(f, k.CommonAnnotations, "kustomize", "commonAnnotations")
	}
	return f
}

func readSource(f kube.Fields) Source {
	s := Source{
		RepoURL: kube.String(f, "repoURL"), Revision: kube.String(f, "targetRevision"),
		Path: kube.String(f, "path"), Chart: kube.String(f, "chart"), Ref: kube.String(f, "ref"),
		Recurse: kube.Bool(f, "directory", "recurse"),
		Include: kube.String(f, "directory", "include"), Exclude: kube.String(f, "directory", "exclude"),
	}
	if h := kube.Map(f, "helm"); len(h) > 0 {
		s.Helm = &Helm{
			ReleaseName: kube.String(h, "releaseName"), Values: kube.String(h, "values"),
			ValueFiles: kube.Strings(h, "valueFiles"), SkipCRDs: kube.Bool(h, "skipCrds"),
		}
		for _, parameter := range kube.Maps(h, "parameters") {
			if s.Helm.Parameters == nil {
				s.Helm.Parameters = map[string]string{}
			}
			s.Helm.Parameters[kube.String(parameter, "name")] = kube.String(parameter, "value")
		}
	}
	if k := kube.Map(f, "kustomize"); len(k) > 0 {
		s.Kustomize = &Kustomize{
			NamePrefix: kube.String(k, "namePrefix"), NameSuffix: kube.String(k, "nameSuffix"), Namespace: kube.String(k, "namespace"),
			Images: kube.Strings(k, "images"), CommonLabels: kube.StringMap(k, "commonLabels"), CommonAnnotations: kube.StringMap(k, "commonAnnotations"),
		}
	}
	return s
}
