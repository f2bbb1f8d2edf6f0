package argocd

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// warnOfDroppedWorkloads tells at plan what the update of a set that does not preserve resources will delete.
func warnOfDroppedWorkloads(ctx context.Context, m lifecycle.Manager, u lifecycle.Update) {
	if !setCascades(u.Next) {
		return
	}
	hub := hubOf(m, u.Cluster, u.Live)
	summary := "This change of ApplicationSet " + u.Live.GetName() + " may delete workloads"
	switch apps, err := hub.DroppedBy(ctx, u.Live, u.Next); {
	case err != nil:
		m.Warn(summary, fmt.Sprintf("The plan could not check: %v.", err))
	case len(apps) > 0:
		m.Warn(summary, fmt.Sprintf("If the set no longer generates them, Argo CD deletes these Applications and their workloads:\n\n%s\n\n"+
			"To keep them, set preserve_resources_on_deletion = true, which in YAML is spec.syncPolicy.preserveResourcesOnDeletion.",
			hub.ListGenerated(apps)))
	}
}

// detachDroppedApplications keeps a preserving set's promise for the Applications that an update drops. They may
// still have the finalizer from before the set preserved resources, and Argo CD would run their delete hooks.
func detachDroppedApplications(ctx context.Context, m lifecycle.Manager, u lifecycle.Update) error {
	if setCascades(u.Next) || !Preserves(u.Next) {
		return nil
	}
	hub := hubOf(m, u.Cluster, u.Live)
	apps, err := hub.DroppedBy(ctx, u.Live, u.Next)
	if kube.Classify(err) == kube.Forbidden && Preserves(u.Live) {
		m.Warn("The Applications of ApplicationSet "+u.Live.GetName()+" were not checked for delete hooks", fmt.Sprintf(
			"One that the set drops now runs its hooks. Let the provider's identity list and patch Applications. The check failed at %v.", err))
		return nil
	}
	if err != nil || len(apps) == 0 {
		return err
	}
	return hub.DetachApplications(ctx, u.Cluster, u.Live, apps)
}

// DroppedBy lists the Applications that a set may delete with their workloads, or with delete hooks, once
// the live set has become next.
func (h Hub) DroppedBy(ctx context.Context, live, next *kube.Object) ([]*kube.Object, error) {
	if namingText(live) == namingText(next) && onlyGainsElements(otherGenerators(live), otherGenerators(next)) {
		return nil, nil
	}
	view := h.Clusters.Snapshot()
	apps, err := h.ApplicationsOf(ctx, view, live)
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !DeletesWorkloads(app) })
	if err != nil || len(apps) == 0 || h.SetScope(ctx).NeverDeletes(next) {
		return nil, err
	}
	secrets, err := h.Registrations(ctx, view)
	if kube.Classify(err) == kube.Forbidden || len(ClusterGenerators(live)) < len(kube.Maps(live.Object, "spec", "generators")) {
		return apps, nil // Without the clusters' labels, or with a generator of another kind, any of them may go.
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(secrets, func(secret *kube.Object) bool { return ServerOf(secret) == kinds.InClusterServer }) {
		secrets = append(secrets, ImplicitRegistration())
	}
	var dropped []*kube.Object
	for _, secret := range secrets {
		if MayDrop(Selection{Set: live, Secret: secret}, Selection{Set: next, Secret: secret}) {
			dropped = append(dropped, MadeFor(secret, live, apps)...)
		}
	}
	return slices.Compact(sortedByName(dropped)), nil
}

// namingText differs between two forms of a set whenever they may generate different names.
func namingText(set *kube.Object) string {
	spec := kube.Map(set.Object, "spec")
	text := fmt.Sprintln(kube.String(spec, "template", "metadata", "name"), spec["templatePatch"], len(kube.Maps(spec, "generators")))
	for _, g := range AllClusterGenerators(set) {
		text += fmt.Sprintln(g)
	}
	return text
}

// otherGenerators returns those whose results the provider cannot work out, such as list and Git generators.
func otherGenerators(set *kube.Object) []any {
	var others []any
	for _, generator := range kube.Maps(set.Object, "spec", "generators") {
		if generator["clusters"] == nil {
			others = append(others, generator)
		}
	}
	return others
}

// onlyGainsElements reports whether two generators are the same, apart from elements added to a list generator.
func onlyGainsElements(before, after any) bool {
	switch was := before.(type) {
	case []any:
		is, _ := after.([]any)
		return slices.EqualFunc(was, is, onlyGainsElements)
	case kube.Fields:
		is, _ := after.(kube.Fields)
		for key := range was {
			kept := onlyGainsElements(was[key], is[key])
			if key == "elements" {
				kept = !slices.ContainsFunc(kube.Maps(was, key), func(element kube.Fields) bool {
					return !slices.ContainsFunc(kube.Maps(is, key), func(other kube.Fields) bool { return reflect.DeepEqual(element, other) })
				})
			}
			if !kept {
				return false
			}
		}
		return len(was) == len(is)
	}
	return reflect.DeepEqual(before, after)
}
