package cascade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// namespaceContents is the survey of a Namespace.
func (expected ExpectedKinds) namespaceContents(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) (contents, error) {
	var found contents
	store, err := m.Clusters.Store(ctx, d.Cluster)
	if err != nil {
		return found, err
	}
	catalog, err := store.Catalog(ctx)
	if kube.Classify(err) == kube.Forbidden {
		found.forbidden = []string{"the cluster's list of kinds"}
	} else if err != nil {
		return found, err
	}
	var types []kube.Type
	categories := map[kube.Type][]string{}
	for _, kind := range catalog.Kinds {
		if kind.Namespaced && !isEvent(kind.Type) {
			types = append(types, kind.Type)
			categories[kind.Type] = kind.Categories
		}
	}
	for _, t := range expected(d) {
		listed := slices.ContainsFunc(types, func(other kube.Type) bool { return other.GroupKind() == t.GroupKind() })
		// The list meets any other error again, and reports it.
		if !listed && kube.Classify(store.Serves(ctx, t)) != kube.NotYet {
			types = append(types, t)
		}
	}
	err = found.add(catalog.List(ctx, store, types, d.Live.GetName()), func(t kube.Type, obj *kube.Object) {
		if harm := harmOf(m.Guards, obj, categories[t]); harm != "" {
			found.guarded = append(found.guarded, item{obj, harm})
		} else if !inEveryNamespace(obj) {
			found.others = append(found.others, item{Object: obj})
		}
	})
	if err == nil && len(catalog.Silent) > 0 {
		// Kubernetes itself would not finish deleting the namespace until the API answers.
		err = fmt.Errorf("the server behind the API %s does not answer", strings.Join(catalog.Silent, " and "))
	}
	return found, err
}

func isEvent(t kube.Type) bool {
	group := t.GroupKind().Group
	return t.Kind == "Event" && (group == "" || group == "events.k8s.io")
}

func inEveryNamespace(obj *kube.Object) bool {
	return (obj.GetKind() == "ServiceAccount" && obj.GetName() == "default") ||
		(obj.GetKind() == "ConfigMap" && obj.GetName() == "kube-root-ca.crt")
}

// harmOf says why an object must not go along with its namespace, or is "".
func harmOf(guards lifecycle.Guards, obj *kube.Object, categories []string) string {
	if harm := guards.Of(obj).Harm; harm != nil && harm(obj) != "" {
		return harm(obj)
	}
	switch {
	case slices.Contains(categories, "managed") && crossplane.DeletesResource(obj):
		return "Crossplane would delete what it manages"
	case slices.Contains(categories, "claim"):
		return "Crossplane would delete what it has composed"
	case lifecycle.BelongsToResource(obj):
		return "another Terraform resource manages it"
	}
	return ""
}
