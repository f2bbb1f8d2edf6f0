package argocd

import (
	"cmp"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// SplitApplication is the inverse of Object. A field that earlier has in an Extra stays there.
func SplitApplication(obj *kube.Object, earlier Application) Application {
	spec := kube.Map(obj.Object, "spec")
	leave := specs.Leaving(earlier.Extra)
	if isSwitchedOff(spec) {
		kube.Set(leave, true, "syncPolicy", "automated")
	}
	a, extra := specs.Split[Application](spec, leave)
	a.Name, a.Labels, a.Annotations, a.Finalizers = obj.GetName(), obj.GetLabels(), obj.GetAnnotations(), obj.GetFinalizers()
	a.Extra = extra
	a.Project = cmp.Or(a.Project, DefaultProject)

	key := "sources"
	if len(kube.Maps(spec, key)) == 0 {
		delete(a.Extra, key)
		key = "source"
	}
	if spec["sourceHydrator"] != nil || (len(earlier.Sources) == 0 && earlier.Extra[key] != nil) {
		return a
	}
	var sources []Source
	for i, fields := range SourcesOf(spec) {
		source, ok := splitSource(fields, earlier.source(i))
		if !ok {
			return a
		}
		sources = append(sources, source)
	}
	a.Sources = sources
	a.SourceList = key == "sources" && (len(sources) == 1 || earlier.SourceList)
	delete(a.Extra, key)
	return a
}

func (a Application) source(i int) Source {
	if i < len(a.Sources) {
		return a.Sources[i]
	}
	return Source{}
}

// DeclarableFinalizers returns those that a person would have written. Argo CD adds the others by itself.
func DeclarableFinalizers(finalizers []string) []string {
	if finalizers = slices.DeleteFunc(finalizers, isHook); len(finalizers) > 0 {
		return finalizers
	}
	return nil
}

// SplitFolderApplication is SplitApplication for a block that describes one Git folder. The result has exactly one
// source, whose other fields are in the Application's Extra.
func SplitFolderApplication(obj *kube.Object) Application {
	spec := specs.Joined(kube.Fields{}, kube.Map(obj.Object, "spec"))
	fields := withoutEmptyJsonnet(kube.Map(spec, "source"))
	delete(spec, "source")
	leave := specs.Leaving(nil, []string{"syncPolicy", "retry"}, []string{"ignoreDifferences"})
	if isSwitchedOff(spec) {
		kube.Set(leave, true, "syncPolicy", "automated")
	}
	a, extra := specs.Split[Application](spec, leave)
	source, sourceExtra := specs.Split[Source](fields, specs.Leaving(nil, append(kube.Decode[Source](fields).excludedFields(),
		[]string{"chart"}, []string{"ref"}, []string{"directory", "include"}, []string{"directory", "exclude"})...))
	if len(sourceExtra) > 0 {
		extra["source"] = sourceExtra
	}
	a.Name, a.Sources, a.Extra = obj.GetName(), []Source{source}, extra
	return a
}
