package argocd

import (
	"cmp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// FixedDestination returns the cluster, by name or by server, that a set gives every Application of one of its
// top-level generators. It is nil if that depends on parameters, or if Argo CD would refuse it.
func FixedDestination(set, generator kube.Fields) kube.Fields {
	// Each layer overrides those before it, except with an empty value.
	layers := []kube.Fields{kube.Map(set, "spec", "template")}
	for kind := range generator {
		layers = append(layers, kube.Map(generator, kind, "template"))
	}
	if text := kube.String(set, "spec", "templatePatch"); maySetCluster(text) {
		var patch kube.Fields
		if strings.Contains(text, "{{") || yaml.Unmarshal([]byte(text), &patch) != nil {
			return nil
		}
		layers = append(layers, patch)
	}
	var name, server string
	for _, layer := range layers {
		destination := kube.Map(layer, "spec", "destination")
		name, server = cmp.Or(kube.String(destination, "name"), name), cmp.Or(kube.String(destination, "server"), server)
	}
	if (name == "") == (server == "") || strings.Contains(name+server, "{{") {
		return nil
	}
	return kube.Fields{"name": name, "server": server}
}
