package preflight

import (
	"context"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func clusterName(secret *kube.Object) string { return kube.SecretValue(secret, "name") }

// eachDuplicate calls found for each registration whose key an earlier one has.
func (i *inspection) eachDuplicate(ctx context.Context, key func(*kube.Object) string, found func(first, second *kube.Object)) error {
	secrets, err := i.hub.Registrations(ctx, i.view)
	seen := map[string]*kube.Object{}
	for _, secret := range secrets {
		if first := seen[key(secret)]; first != nil {
			found(first, secret)
		} else {
			seen[key(secret)] = secret
		}
	}
	return err
}

func (i *inspection) duplicateRegistrations(ctx context.Context) error {
	const remedy = `Delete one. If the Spaces plugin writes it, set registration = "external" on the idp_argocd_bootstrap.`
	err := i.eachDuplicate(ctx, clusterName, func(first, second *kube.Object) {
		i.report(Error, remedy, "Secrets %s and %s both register the name %q.", first.GetName(), second.GetName(), clusterName(first))
	})
	if err != nil {
		return err
	}
	return i.eachDuplicate(ctx, argocd.ServerOf, func(first, second *kube.Object) {
		if clusterName(first) != clusterName(second) {
			i.report(Error, remedy, "Secrets %s and %s both register %s.", first.GetName(), second.GetName(), argocd.ServerOf(first))
		}
	})
}

func (i *inspection) nameCollisions(ctx context.Context) error {
	normalised := func(secret *kube.Object) string { return argocd.NormalizeName(clusterName(secret)) }
	return i.eachDuplicate(ctx, normalised, func(first, second *kube.Object) {
		if clusterName(first) != clusterName(second) {
			i.report(Error, "Give one of the registrations another name.",
				"Clusters %q and %q both become %q as nameNormalized, so their generated Applications collide.",
				clusterName(first), clusterName(second), normalised(first))
		}
	})
}

func (i *inspection) unmatchedSelectors(ctx context.Context) error {
	secrets, err := i.hub.Registrations(ctx, i.view)
	if err != nil {
		return err
	}
	sets, err := i.hub.Sets(ctx, i.view)
	for _, set := range sets {
		selectors := argocd.Selectors(set)
		selected := func(secret *kube.Object) bool { return argocd.Selects(set, secret) }
		// An empty selector matches the hub, which needs no Secret.
		if len(selectors) > 0 && !selectors[0].Empty() && !slices.ContainsFunc(secrets, selected) {
			i.report(Warning, "Put these labels on the registration: a generator reads those of the cluster Secret, not of the ControlPlane.",
				"ApplicationSet %s selects %q, which matches no registered cluster.", set.GetName(), selectors[0])
		}
	}
	return err
}
