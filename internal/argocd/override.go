package argocd

import (
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Some fields of an Application make Argo CD ignore others. If we declare only the ignored one, an apply would be
// green and deploy nothing.

type override struct {
	field, ignored string
	// adopt copies field into the spec that lacks it.
	adopt func()
	// pause is set for a field that only holds syncs back until somebody removes it.
	pause bool
}

// overrides finds the fields that whole has, that declared lacks, and that make Argo CD ignore part of declared.
func overrides(declared, whole kube.Fields) (found []override) {
	add := func(field, ignored string, to, from kube.Fields, key string) {
		found = append(found, override{field: field, ignored: ignored, adopt: func() { to[key] = from[key] }})
	}
	sources, all := SourcesOf(declared), SourcesOf(whole)
	if len(sources) > 0 && declared["sourceHydrator"] == nil && whole["sourceHydrator"] != nil {
		add("sourceHydrator", "the source", declared, whole, "sourceHydrator")
	}
	if len(sources) > 0 && declared["sources"] == nil && len(kube.Maps(whole, "sources")) > 0 {
		add("sources", "the source", declared, whole, "sources")
	}
	for i := range min(len(sources), len(all)) {
		helm, other := kube.Map(sources[i], "helm"), kube.Map(all[i], "helm")
		if helm["values"] != nil && helm["valuesObject"] == nil && other["valuesObject"] != nil {
			add("helm.valuesObject", "helm.values", helm, other, "valuesObject")
		}
	}
	if automated := kube.Map(declared, "syncPolicy", "automated"); automated != nil && automated["enabled"] == nil && isSwitchedOff(whole) {
		add("syncPolicy.automated.enabled to false", "automated sync", automated, kube.Map(whole, "syncPolicy", "automated"), "enabled")
		found[len(found)-1].pause = true
	}
	return found
}

// applicationSpec returns the spec of an Application, or of a set's template.
func applicationSpec(obj *kube.Object) kube.Fields {
	if kube.RefOf(obj).Type == kinds.ApplicationSet {
		obj = templateOf(obj)
	}
	return kube.Map(obj.Object, "spec")
}

// CompareOverrides is the AlsoCompare of an Application or an ApplicationSet.
func CompareOverrides(compared, live *kube.Object) {
	spec, liveSpec := applicationSpec(compared), applicationSpec(live)
	// A lone list of one is our source in another form, so the fields of it that we do not declare are left alone.
	if spec["source"] != nil && spec["sources"] == nil && liveSpec["source"] == nil && len(kube.Maps(liveSpec, "sources")) == 1 {
		spec["sources"] = []any{spec["source"]}
		delete(spec, "source")
	}
	for _, found := range overrides(spec, liveSpec) {
		found.adopt()
	}
	forgetLostEmptyValues(spec, liveSpec)
}

// refuseOverridden is for an update that declares a field which one that somebody else has set would override.
func refuseOverridden(u lifecycle.Update) error {
	for _, found := range overrides(applicationSpec(u.Declared), applicationSpec(u.Next)) {
		if found.pause {
			continue
		}
		return fmt.Errorf("the object on the cluster sets %s, which the configuration does not have, so Argo CD would ignore %s. "+
			"Put that field in the configuration and make the change there, or remove it from the object", found.field, found.ignored)
	}
	return nil
}
