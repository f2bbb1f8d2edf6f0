package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// This file is about the others that write argocd-cm, and that can undo an entry.

// revertTime is how long a controller gets to undo a write before that write is taken to have held.
const revertTime = 3 * time.Second

// OperatorInstance returns the name of the ArgoCD object for which the Argo CD operator keeps the ConfigMap, or "".
func OperatorInstance(configMap *kube.Object) string {
	for _, owner := range configMap.GetOwnerReferences() {
		if owner.Kind == "ArgoCD" && strings.HasPrefix(owner.APIVersion, "argoproj.io/") {
			return owner.Name
		}
	}
	return ""
}

// RefuseOperator fails if the Argo CD operator owns the ConfigMap. It replaces all the data after any edit.
func RefuseOperator(configMap *kube.Object) error {
	instance := OperatorInstance(configMap)
	if instance == "" {
		return nil
	}
	return fmt.Errorf("the Argo CD operator (as in OpenShift GitOps) owns %s and undoes every edit of it: "+
		"put these settings in spec.extraConfig of ArgoCD %s/%s, and remove this resource",
		argocd.SettingsConfigMap, configMap.GetNamespace(), instance)
}

// WarnIfDeployed warns if a GitOps tool or Helm deploys the ConfigMap. They rewrite only the keys that they declare.
func WarnIfDeployed(ctx context.Context, hub argocd.Hub, configMap *kube.Object) {
	tool := hub.Lifecycle.TrackedBy(ctx, configMap)
	if release := kube.Annotation(configMap, kinds.HelmReleaseAnnotation); tool == "" && release != "" {
		tool = "Helm release " + release
	}
	if tool != "" {
		hub.Lifecycle.Warn(argocd.SettingsConfigMap+" has another writer", fmt.Sprintf(
			"%s deploys it, and its next sync or upgrade can undo these settings in each key that it also declares. "+
				"Argo CD's own chart and manifests declare %s. Set such keys there instead: in the chart, under configs.cm.", tool, ExclusionsKey))
	}
}

// confirm reads the entries back, because an admission webhook or a controller may have undone the write.
func confirm(ctx context.Context, hub argocd.Hub, s Settings, before *kube.Object) error {
	if len(before.GetOwnerReferences()) > 0 || hub.Lifecycle.TrackedBy(ctx, before) != "" {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(revertTime):
		}
	}
	live, err := hub.Lifecycle.Read(ctx, hub.SettingsRef(), "")
	if err != nil {
		return err
	}
	if live == nil || live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s was deleted during the write: run again once it is back", argocd.SettingsConfigMap)
	}
	inEffect, err := s.inEffect(live)
	if err != nil {
		return err
	}
	names, err := s.Names()
	if lost := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(inEffect, name) }); len(lost) > 0 {
		return &undoneError{entries: lost, namespace: hub.Namespace}
	}
	return err
}

// undoneError is a write that the server accepted, and that did not hold.
type undoneError struct {
	entries   []string
	namespace string
}

func (e *undoneError) Error() string {
	return fmt.Sprintf("a controller or an admission webhook undid these entries of %s as soon as they were written: %s.\n\n"+
		"Set them in that tool's own configuration. To see who writes the ConfigMap, run:\n"+
		"  kubectl -n %s get configmap %[1]s -o yaml --show-managed-fields",
		argocd.SettingsConfigMap, strings.Join(e.entries, ", "), e.namespace)
}
