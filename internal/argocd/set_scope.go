package argocd

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ParamsConfigMap holds the flags of Argo CD's controllers.
const ParamsConfigMap = "argocd-cmd-params-cm"

// SetScope finds the ApplicationSets that can act on the hub's registrations, in whatever namespace they are.
// It serves one goroutine.
type SetScope struct {
	hub Hub
	// params returns nil if ParamsConfigMap could not be read, and then nothing is proven about the controller.
	params func() *kube.Object
	// namespaces are those to list. It starts as all at once, and narrows where that is forbidden.
	namespaces []string
	// unseen describes the namespaces that may hold sets which we may not list.
	unseen []string
}

// SetScope reads how the ApplicationSet controller is configured when that first matters, under ctx.
// For a wait on a hub that has sets only in Argo CD's namespace, it never does.
func (h Hub) SetScope(ctx context.Context) *SetScope {
	return &SetScope{hub: h, namespaces: []string{metav1.NamespaceAll}, params: sync.OnceValue(func() *kube.Object {
		if !h.Transport().Can(clusters.AnyKind) {
			return nil
		}
		params, err := h.Clusters.Snapshot().Get(kube.WithSingleRetry(ctx), h.Ref(kube.ConfigMap, ParamsConfigMap))
		if err != nil {
			return nil
		}
		return params
	})}
}

func (s *SetScope) param(name string) string {
	if s.params() == nil {
		return ""
	}
	return kube.String(s.params().Object, "data", "applicationsetcontroller."+name)
}

func (s *SetScope) servedPatterns() []string { return splitList(s.param("namespaces")) }

// splitList divides the namespaces or patterns in one of Argo CD's settings.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })
}

// Sets lists the sets that we may see. The error is NotYet where the hub seems to lack the kind.
func (s *SetScope) Sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	var sets []*kube.Object
	for _, namespace := range slices.Clone(s.namespaces) {
		listed, err := view.List(ctx, s.hub.Cluster, kube.Query{Type: kinds.ApplicationSet, Namespace: namespace})
		switch forbidden := kube.Classify(err) == kube.Forbidden && s.hub.Transport().Can(clusters.KubernetesRBAC); {
		case forbidden && namespace == metav1.NamespaceAll:
			s.narrow()
			return s.Sets(ctx, view)
		case forbidden && namespace != s.hub.Namespace:
			s.namespaces = slices.DeleteFunc(s.namespaces, func(other string) bool { return other == namespace })
			s.unseen = append(s.unseen, strconv.Quote(namespace))
		case err != nil:
			return nil, fmt.Errorf("listing the hub's ApplicationSets: %w", err)
		}
		sets = append(sets, listed...)
	}
	return sortedByName(sets), nil
}

func (s *SetScope) narrow() {
	s.namespaces, s.unseen = namespacesNamed(s.hub.Namespace, s.servedPatterns())
	if s.params() == nil {
		s.unseen = []string{"other than " + strconv.Quote(s.hub.Namespace)}
	}
}

// WarnOfUnseen tells the user if Sets had to leave out namespaces.
func (s *SetScope) WarnOfUnseen() {
	if len(s.unseen) == 0 {
		return
	}
	next := "Grant it list on applicationsets and applications there."
	if s.params() == nil {
		next = fmt.Sprintf("Grant it get on the ConfigMap %s, which shows whether Argo CD serves any, or list on applicationsets "+
			"and applications in all namespaces.", ParamsConfigMap)
	}
	s.hub.Lifecycle.Warn("ApplicationSets in other namespaces were not checked", fmt.Sprintf(
		"The provider's identity may not list them in namespaces %s. Such a set is not waited for, and a change of the "+
			"registration could make it delete workloads. %s", strings.Join(s.unseen, ", "), next))
}

// Serves reports whether a set is known to be this Argo CD's. apps are the set's Applications.
func (s *SetScope) Serves(set *kube.Object, apps []*kube.Object) bool {
	// Argo CD's API lists only the sets that it serves.
	return set.GetNamespace() == s.hub.Namespace || !s.hub.Transport().Can(clusters.AnyKind) ||
		slices.ContainsFunc(s.servedPatterns(), func(pattern string) bool { return matchesNamespace(pattern, set.GetNamespace()) }) ||
		slices.ContainsFunc(apps, func(app *kube.Object) bool { return controllerNamespace(app) == s.hub.Namespace })
}

// ServedByAnother reports whether a set is known to belong to another Argo CD in the same cluster.
func (s *SetScope) ServedByAnother(set *kube.Object, apps []*kube.Object) bool {
	return !s.Serves(set, apps) && slices.ContainsFunc(apps, func(app *kube.Object) bool { return controllerNamespace(app) != "" })
}

func controllerNamespace(app *kube.Object) string {
	return kube.String(app.Object, "status", "controllerNamespace")
}

// matchesNamespace takes a glob, or a regular expression between slashes.
func matchesNamespace(pattern, namespace string) bool {
	if len(pattern) > 2 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/") {
		matched, _ := regexp.MatchString(pattern[1:len(pattern)-1], namespace)
		return matched
	}
	matched, _ := path.Match(pattern, namespace)
	return matched
}

// NeverDeletes reports whether a set is proven not to delete Applications. The controller ignores a set's own
// applicationsSync once it has a policy itself, unless it allows overrides.
func (s *SetScope) NeverDeletes(set *kube.Object) bool {
	if s.params() == nil {
		return false
	}
	policy := s.param("policy")
	overridable, err := strconv.ParseBool(s.param("enable.policy.override"))
	if err != nil {
		overridable = policy == ""
	}
	if own := ownPolicy(set); own != "" && overridable {
		policy = own
	}
	return forbidsDeletion(policy)
}

// MayKeepApplications reports whether a set is proven not to delete Applications, or asks not to and may be heard.
func (s *SetScope) MayKeepApplications(set *kube.Object) bool {
	return s.NeverDeletes(set) || (s.params() == nil && forbidsDeletion(ownPolicy(set)))
}

func ownPolicy(set *kube.Object) string {
	return kube.String(set.Object, "spec", "syncPolicy", "applicationsSync")
}

func forbidsDeletion(policy string) bool { return policy == "create-only" || policy == "create-update" }

// OfUnlistedSets returns the Applications whose set is not among sets. They show what a list has left out.
func (s *SetScope) OfUnlistedSets(ctx context.Context, view clusters.View, sets []*kube.Object) ([]*kube.Object, error) {
	apps, err := s.hub.Applications(ctx, view)
	if kube.Classify(err) == kube.NotYet && s.hub.Lifecycle.KindIsAbsent(ctx, s.hub.Cluster, kinds.Application) {
		return nil, nil
	}
	return slices.DeleteFunc(apps, func(app *kube.Object) bool {
		owner := metav1.GetControllerOf(app)
		return owner == nil || owner.Kind != kinds.ApplicationSet.Kind || app.GetDeletionTimestamp() != nil ||
			slices.ContainsFunc(sets, func(set *kube.Object) bool { return set.GetUID() == owner.UID })
	}), err
}
