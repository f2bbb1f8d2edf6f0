package argocd

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// DroppedBy lists the Applications that a set may delete with their workloads, or with delete hooks, once
// the live set has become next.
func (h Hub) DroppedBy(ctx context.Context, live, next *kube.Object) ([]*kube.Object, error) {
	if namingText(live) == namingText(next) {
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
