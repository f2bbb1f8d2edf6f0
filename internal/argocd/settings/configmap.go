package settings

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// provideConfigMap returns argocd-cm, which it makes for an Argo CD that runs without one. It waits out
// one that is being deleted, which would take the entries with it.
func provideConfigMap(ctx context.Context, hub argocd.Hub) (*kube.Object, error) {
	mayCreate := true
	for {
		result, err := hub.Waiter.Until(ctx, existsOrMayBeMade(hub, mayCreate))
		if err != nil {
			return nil, err
		}
		switch configMap := result.Tree.Object; {
		case configMap == nil:
			err = createConfigMap(ctx, hub)
		case configMap.GetDeletionTimestamp() != nil:
			err = hub.Waiter.UntilGone(ctx, readiness.Gone(hub.SettingsRef(), configMap.GetUID()))
		default:
			return configMap, nil
		}
		if err != nil {
			return nil, err
		}
		// Whoever deletes the ConfigMap may be installing Argo CD again, and will make their own.
		mayCreate = false
	}
}

// existsOrMayBeMade keeps waiting in a namespace with no sign of Argo CD. That is a wrong one, or one in which
// Argo CD is about to be installed, and Helm refuses to install over a ConfigMap that it did not make.
func existsOrMayBeMade(hub argocd.Hub, mayCreate bool) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		configMap, err := view.Get(ctx, hub.SettingsRef())
		node := readiness.Read(hub.SettingsRef(), configMap, err)
		if err == nil {
			node.Verdict = readiness.ReadyVerdict()
		} else if mayCreate && kube.Classify(err) == kube.Gone {
			node.Verdict = node.WithHint(argocd.NotInNamespaceHint)
			// If the projects cannot be listed, the missing ConfigMap is still what the user has to hear of.
			if found, _ := hub.HasProject(ctx, view); found {
				node.Verdict = readiness.ReadyVerdict()
			}
		}
		return node
	}
}

// createConfigMap makes an empty argocd-cm. It is never deleted, as others may come to keep settings in it.
func createConfigMap(ctx context.Context, hub argocd.Hub) error {
	configMap := hub.SettingsRef().New()
	// Argo CD reads only the ConfigMaps that have this label.
	configMap.SetLabels(map[string]string{"app.kubernetes.io/part-of": "argocd"})
	err := hub.Lifecycle.WriteDependent(ctx, lifecycle.Shared(hub.Cluster, configMap))
	if err != nil {
		return fmt.Errorf("making %s, which the hub does not have: %w", argocd.SettingsConfigMap, err)
	}
	return nil
}
