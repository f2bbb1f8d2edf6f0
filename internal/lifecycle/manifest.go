package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Manifest writes declared as YAML with sorted keys. It leaves out a Secret's data.
func Manifest(declared *kube.Object) (string, error) {
	fields := declared.Object
	if kube.RefOf(declared).Type == kube.Secret {
		fields = kube.MergePatch(fields, kube.Fields{"data": nil})
	}
	text, err := yaml.Marshal(fields)
	if err != nil {
		return "", fmt.Errorf("writing %s as YAML: %w", kube.RefOf(declared), err)
	}
	return string(text), nil
}

// bookkeeping starts the keys of labels and annotations that tools write for themselves.
var bookkeeping = []string{
	MarkPrefix,
	"kubectl.kubernetes.io/",
	"kubernetes.io/metadata.name",
	"internal.spaces.upbound.io/",
	"crossplane.io/external-create-",
	kinds.TrackingIDAnnotation,
	"argocd.argoproj.io/installation-id",
	kinds.RefreshAnnotation,
	kinds.SetRefreshAnnotation,
	kinds.SecretTypeLabel,
	"argocd.argoproj.io/kubernetes-version",
	"notified.notifications.argoproj.io",
	"objectset.rio.cattle.io/",
	"meta.helm.sh/",
	"deployment.kubernetes.io/revision",
}

func isBookkeeping(key string) bool {
	return slices.Contains(kinds.FleetSecretHashAnnotations, key) ||
		slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// UserMetadata returns the labels or annotations that a person would have written, or nil.
func UserMetadata(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, _ string) bool { return isBookkeeping(key) })
	if len(entries) == 0 {
		return nil
	}
	return entries
}
