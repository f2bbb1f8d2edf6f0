package preflight

import (
	"context"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// need is some verbs on one resource.
type need struct{ group, resource, verbs string }

const writeVerbs = "get list watch create patch delete"

func (i *inspection) spacesPermissions(ctx context.Context) error {
	for _, group := range i.Groups {
		if err := i.require(ctx, clusters.Spaces, group, need{"spaces.upbound.io", "controlplanes", writeVerbs}, need{"", "secrets", "get"}); err != nil {
			return err
		}
	}
	return nil
}

func (i *inspection) hubPermissions(ctx context.Context) error {
	if !i.hub.Transport().Can(clusters.KubernetesRBAC) {
		const verbs = "get create update delete"
		return i.require(ctx, clusters.ArgoCD, i.hub.Namespace, need{"", "clusters", verbs}, need{"", "applications", verbs + " sync"}, need{"", "applicationsets", "get"})
	}
	return i.require(ctx, clusters.ArgoCD, i.hub.Namespace,
		need{"", "secrets", writeVerbs}, need{"argoproj.io", "applications", writeVerbs}, need{"argoproj.io", "applicationsets", "get list watch patch"})
}

func (i *inspection) require(ctx context.Context, cluster, namespace string, needs ...need) error {
	store, err := i.view.Store(ctx, cluster)
	if err != nil {
		return err
	}
	for _, n := range needs {
		var lacking []string
		for verb := range strings.FieldsSeq(n.verbs) {
			allowed, err := store.Allowed(ctx, verb, n.group, n.resource, namespace)
			if err != nil {
				return err
			}
			if !allowed {
				lacking = append(lacking, verb)
			}
		}
		if len(lacking) > 0 {
			i.report(Error, "Grant these to the provider's identity. An identity that only plans needs only to read.",
				"In cluster %q, namespace %s, the provider may not %s %s.", cluster, namespace, strings.Join(lacking, ", "), n.resource)
		}
	}
	return nil
}
