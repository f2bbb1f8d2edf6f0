package readiness

import (
	"cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// deletionObstacle is the object's own account of why its deletion has not ended.
func deletionObstacle(obj *kube.Object) string {
	// A Namespace is held by the finalizers of its contents, which only its conditions name.
	var obstacles []string
	for _, kind := range []string{
		"NamespaceFinalizersRemaining", "NamespaceContentRemaining", "NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure",
		"Terminating",
	} {
		if c := conditionOf(obj, kind); c.status == isTrue {
			obstacles = append(obstacles, c.message)
		}
	}
	return cmp.Or(conditionOf(obj, "DeletionError").message, joinNonEmpty("; ", obstacles...), kube.String(obj.Object, "status", "message"))
}
