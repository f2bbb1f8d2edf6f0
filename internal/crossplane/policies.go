package crossplane

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// checkKept asks by a dry run whether the server's defaults and webhooks would leave obj's limits as they are.
func checkKept(ctx context.Context, m lifecycle.Manager, cluster string, obj *kube.Object) error {
	store, err := m.Clusters.Store(ctx, cluster)
	if err != nil {
		return err
	}
	stored, err := store.Rehearse(ctx, obj, kube.FieldManager)
	if kube.IsEmptiedMap(err) {
		stored, err = store.Rehearse(ctx, obj, "") // The write will be a patch too.
	}
	if kube.Classify(err) == kube.Gone && obj.GetNamespace() != "" {
		return problem("namespace", "The namespace does not exist",
			"Cluster %q has no namespace %q. Create it first, and refer to it so that Terraform knows the order.", cluster, obj.GetNamespace())
	}
	if err != nil {
		return fmt.Errorf("trying %s in cluster %q as a dry run: %w", kube.RefOf(obj), cluster, err)
	}
	return sameLimits(cluster, obj, stored)
}

// sameLimits compares the fields that say what Crossplane may do, and to which resource.
func sameLimits(cluster string, sent, stored *kube.Object) error {
	changed := func(field string, from, to any) error {
		return problem("control", "The cluster changes what Crossplane may do",
			"Cluster %q turns the %s of %s from %q into %q. Exempt this object from the webhook or admission policy that does that, then run again.",
			cluster, field, kube.RefOf(sent), from, to)
	}
	deletionPolicy := func(obj *kube.Object) string { return kube.String(obj.Object, "spec", "deletionPolicy") }
	name := func(obj *kube.Object) string { return kube.Annotation(obj, ExternalNameAnnotation) }
	switch {
	case !sameSet(policiesOf(sent), policiesOf(stored)):
		return changed("managementPolicies", policiesOf(sent), policiesOf(stored))
	case deletionPolicy(sent) == "Orphan" && deletionPolicy(stored) != "Orphan":
		return changed("deletionPolicy", deletionPolicy(sent), deletionPolicy(stored))
	case name(sent) != name(stored):
		return changed("external name", name(sent), name(stored))
	}
	return nil
}
