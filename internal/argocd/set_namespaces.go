package argocd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// namespacesNamed returns own and the patterns that are plain names. It describes the others, which only a list of all namespaces covers.
func namespacesNamed(own string, patterns []string) (names, unseen []string) {
	names = []string{own}
	for _, pattern := range patterns {
		if strings.ContainsAny(pattern, "*?[{/") {
			unseen = append(unseen, "matching "+strconv.Quote(pattern))
		} else if !slices.Contains(names, pattern) {
			names = append(names, pattern)
		}
	}
	return names, unseen
}

// applicationsIn lists at least the Applications in Argo CD's namespace and in those that match patterns. Without the right to
// list all namespaces at once it goes through them one by one, and describes those that it has to leave out.
func (h Hub) applicationsIn(ctx context.Context, view clusters.View, patterns []string) (apps []*kube.Object, unseen []string, err error) {
	list := func(namespace string) (forbidden bool) {
		listed, failure := view.List(ctx, h.Cluster, kube.Query{Type: kinds.Application, Namespace: namespace})
		forbidden = kube.Classify(failure) == kube.Forbidden && namespace != h.Namespace && h.Transport().Can(clusters.KubernetesRBAC)
		if failure != nil && !forbidden {
			err = fmt.Errorf("listing Applications: %w", failure)
		}
		apps = append(apps, listed...)
		return forbidden
	}
	if len(patterns) == 0 || list(metav1.NamespaceAll) {
		var names []string
		names, unseen = namespacesNamed(h.Namespace, patterns)
		for _, namespace := range names {
			if err == nil && list(namespace) {
				unseen = append(unseen, strconv.Quote(namespace))
			}
		}
	}
	return sortedByName(apps), unseen, err
}

// ApplicationsFor lists this Argo CD's Applications that deploy to the cluster of secret, in each namespace that we may see.
// unseen describes the other namespaces.
func (s *SetScope) ApplicationsFor(ctx context.Context, view clusters.View, secret *kube.Object) (apps []*kube.Object, unseen []string, err error) {
	patterns := []string{"*"}
	if s.params() != nil {
		patterns = splitList(kube.String(s.params().Object, "data", "application.namespaces"))
	}
	apps, unseen, err = s.hub.applicationsIn(ctx, view, patterns)
	return slices.DeleteFunc(apps, func(app *kube.Object) bool {
		isOurs := app.GetNamespace() == s.hub.Namespace || controllerNamespace(app) == s.hub.Namespace
		return !isOurs || !AimedAt(app, secret)
	}), unseen, err
}
