package preflight

import (
	"context"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// permission is a space-separated list of verbs on one resource.
type permission struct{ group, resource, verbs string }

const writeVerbs = "get list watch create patch delete"

func (i *inspection) spacesPermissions(ctx context.Context) error {
	if i.hub.Clusters.Cloud() != nil {
		return i.cloudRoles(ctx)
	}
	for _, group := range i.Groups {
		err := i.require(ctx, clusters.Spaces, group,
			permission{"spaces.upbound.io", "controlplanes", writeVerbs},
			permission{"", "secrets", "get"})
		if err != nil {
			return err
		}
	}
	return nil
}

// cloudRoles tries a read, as a Space in Upbound Cloud is not known to answer access reviews.
func (i *inspection) cloudRoles(ctx context.Context) error {
	for _, group := range i.Groups {
		switch _, err := i.view.List(ctx, clusters.Spaces, kube.Query{Type: kinds.ControlPlane, Namespace: group}); {
		case kube.Classify(err) == kube.Forbidden:
			i.report(Error, "Bind the token's team to the group with idp_spaces_role_binding.", "The provider's token has no role in group %s.", group)
		case err != nil:
			return err
		default:
			i.report(Unchecked, "Check that the token's team is an editor or an admin there, unless it only plans.",
				"The provider may read group %s, and Upbound Cloud cannot be asked whether it may write.", group)
		}
	}
	return nil
}

func (i *inspection) hubPermissions(ctx context.Context) error {
	if !i.hub.Transport().Can(clusters.KubernetesRBAC) {
		const verbs = "get create update delete"
		return i.require(ctx, clusters.ArgoCD, i.hub.Namespace,
			permission{"", "clusters", verbs},
			permission{"", "applications", verbs + " sync"},
			permission{"", "applicationsets", "get"})
	}
	return i.require(ctx, clusters.ArgoCD, i.hub.Namespace,
		permission{"", "secrets", writeVerbs},
		permission{"argoproj.io", "applications", writeVerbs},
		permission{"argoproj.io", "applicationsets", "get list watch patch"})
}

func (i *inspection) require(ctx context.Context, cluster, namespace string, needs ...permission) error {
	store, err := i.view.Store(ctx, cluster)
	if err != nil {
		return err
	}
	for _, need := range needs {
		var lacking []string
		for verb := range strings.FieldsSeq(need.verbs) {
			allowed, err := store.Allowed(ctx, verb, need.group, need.resource, namespace)
			if err != nil {
				return err
			}
			if !allowed {
				lacking = append(lacking, verb)
			}
		}
		if len(lacking) > 0 {
			i.report(Error, "Grant these to the provider's identity. An identity that only plans needs only to read.",
				"In cluster %q, namespace %s, the provider may not %s %s.", cluster, namespace, strings.Join(lacking, ", "), need.resource)
		}
	}
	return nil
}
