package argocd

import (
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// Conform is the lifecycle.Managed hook for an Application or an ApplicationSet. Where live says the same as
// declared in other words, it takes live's, so that an update changes only what was edited.
func Conform(declared, live *kube.Object) {
	spec, liveSpec := applicationSpec(declared), applicationSpec(live)
	for _, key := range []string{"prune", "selfHeal", "allowEmpty"} {
		dropZero(spec, liveSpec, "syncPolicy", "automated", key)
	}
	dropZero(spec, liveSpec, "syncPolicy", "retry", "limit")
	if spec["project"] == DefaultProject && liveSpec["project"] == "" {
		spec["project"] = ""
	}
	sources, liveSources := SourcesOf(spec), SourcesOf(liveSpec)
	for i := range min(len(sources), len(liveSources)) {
		conformParameters(kube.Map(sources[i], "helm"), kube.Maps(liveSources[i], "helm", "parameters"))
	}
	// A set has these two.
	spec, liveSpec = kube.Map(declared.Object, "spec"), kube.Map(live.Object, "spec")
	dropZero(spec, liveSpec, "goTemplate")
	dropZero(spec, liveSpec, "syncPolicy", "preserveResourcesOnDeletion")
	if len(kube.Map(spec, "syncPolicy")) == 0 {
		dropZero(spec, liveSpec, "syncPolicy")
	}
}

// dropZero removes a false or a zero that live leaves out.
func dropZero(spec, live kube.Fields, path ...string) {
	if kube.IsHollow(kube.Value(spec, path...)) && kube.Value(live, path...) == nil {
		delete(kube.Map(spec, path[:len(path)-1]...), path[len(path)-1])
	}
}

// conformParameters puts the parameters in live's order, with new ones last.
func conformParameters(helm kube.Fields, live []kube.Fields) {
	parameters := kube.Maps(helm, "parameters")
	if !kube.Decode[Helm](helm).Parameters.FitsArguments() {
		return // Of two with one name the last counts, so their order matters.
	}
	position := func(parameter kube.Fields) int {
		if at := slices.IndexFunc(live, func(other kube.Fields) bool { return other["name"] == parameter["name"] }); at >= 0 {
			return at
		}
		return len(live)
	}
	for _, parameter := range parameters {
		if at := position(parameter); at < len(live) {
			dropZero(parameter, live[at], "value")
		}
	}
	slices.SortStableFunc(parameters, func(a, b kube.Fields) int { return position(a) - position(b) })
	kube.SetList(helm, parameters, "parameters")
}

// meaningfulWhenEmpty lists the fields whose presence alone means something to Argo CD.
var meaningfulWhenEmpty = []string{
	"automated", "retry", "plugin", "valuesObject", "managedNamespaceMetadata", "orphanedResources", "clusters",
}

// restoreEmptyFields is the IgnoreDrift of Argo CD's kinds. Whenever Argo CD writes an object it drops what is
// empty, such as directory: {recurse: false}.
func restoreEmptyFields(declared, live *kube.Object) {
	restoreEmpty(kube.Map(declared.Object, "spec"), kube.Map(live.Object, "spec"))
}

func restoreEmpty(declared, live kube.Fields) {
	if live == nil {
		return
	}
	for key, value := range declared {
		nested, isMap := value.(kube.Fields)
		items, liveItems := kube.Maps(declared, key), kube.Maps(live, key)
		switch {
		case key == "valuesObject":
		case isMap && live[key] == nil && meansNothing(key, nested):
			live[key] = specs.Joined(kube.Fields{}, nested)
		case isMap:
			restoreEmpty(nested, kube.Map(live, key))
		case len(items) == len(liveItems):
			for i := range items {
				restoreEmpty(items[i], liveItems[i])
			}
		}
	}
}

func meansNothing(key string, fields kube.Fields) bool {
	for name, value := range fields {
		if nested, isMap := value.(kube.Fields); isMap && !meansNothing(name, nested) {
			return false
		}
	}
	return kube.IsHollow(fields) && !slices.Contains(meaningfulWhenEmpty, key)
}
