package argocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Conform is the lifecycle.Managed hook for an Application or an ApplicationSet. It covers the two fields
// that would otherwise override what we declare, with no drift to show for it.
func Conform(declared, live *kube.Object) {
	at := []string{"spec"}
	if kube.RefOf(declared).Type == kinds.ApplicationSet {
		at = []string{"spec", "template", "spec"}
	}
	spec, liveSpec := kube.Map(declared.Object, at...), kube.Map(live.Object, at...)
	// Argo CD ignores source where there is a sources list, even one with a single item.
	if source := kube.Map(spec, "source"); source != nil && len(kube.Maps(liveSpec, "sources")) == 1 {
		spec["sources"] = []any{source}
		delete(spec, "source")
	}
	// The UI turns automated sync off with enabled: false. Argo CD 2.14 has no such field, so we write it
	// only where it exists.
	automated := kube.Map(spec, "syncPolicy", "automated")
	if automated != nil && kube.Value(liveSpec, "syncPolicy", "automated", "enabled") != nil {
		automated["enabled"] = true
	}
}
