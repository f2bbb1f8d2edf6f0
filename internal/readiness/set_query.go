package readiness

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// QueryOfSet returns what a wait lists to find the Applications of a set. That is the set's namespace, where one watch
// serves all waits. Where the list is polled it is the template's project and labels, unless the set's status names
// an Application that lacks them, as one from an earlier template may.
func QueryOfSet(ctx context.Context, view clusters.View, cluster string, set *kube.Object) kube.Query {
	all := kube.Query{Type: kinds.Application, Namespace: set.GetNamespace()}
	recorded := kube.Maps(set.Object, "status", "resources")
	cutShort := int(kube.Int(set.Object, "status", "resourcesCount")) > len(recorded)
	if store, err := view.Store(ctx, cluster); err != nil || !kube.ListsNarrowly(store, kinds.Application) || cutShort {
		return all
	}
	narrow := all
	narrow.Labels, narrow.Fields = fixedByTemplate(set)
	apps, err := view.List(ctx, cluster, narrow)
	if err != nil || narrow == all {
		return narrow
	}
	for _, resource := range recorded {
		name := kube.String(resource, "name")
		if slices.ContainsFunc(apps, func(app *kube.Object) bool { return app.GetName() == name }) {
			continue
		}
		if _, err := view.Get(ctx, clusters.Ref{Cluster: cluster, Ref: all.Named(all.Namespace, name)}); kube.Classify(err) != kube.Gone {
			return all
		}
	}
	return narrow
}

// fixedByTemplate returns selectors for what a set gives each of its Applications alike. Text with a parameter in it is
// neither a valid name nor a valid label.
func fixedByTemplate(set *kube.Object) (byLabels, byFields string) {
	template := kube.Map(set.Object, "spec", "template")
	project, fixed := kube.String(template, "spec", "project"), labels.Set{}
	for key := range kube.Map(template, "metadata", "labels") {
		label := labels.Set{key: kube.String(template, "metadata", "labels", key)}
		if _, err := label.AsValidatedSelector(); err == nil {
			fixed[key] = label[key]
		}
	}
	// A patch can change any label, but not the project. A generator's own template can change both.
	if kube.String(set.Object, "spec", "templatePatch") != "" {
		clear(fixed)
	}
	for _, generator := range kube.Maps(set.Object, "spec", "generators") {
		for kind := range generator {
			if kube.String(generator, kind, "template", "spec", "project") != "" {
				project = ""
			}
			if len(kube.Map(generator, kind, "template", "metadata", "labels")) > 0 {
				clear(fixed)
			}
		}
	}
	if len(validation.IsDNS1123Subdomain(project)) == 0 {
		byFields = fields.OneTermEqualSelector(kinds.ProjectField, project).String()
	}
	return fixed.String(), byFields
}
