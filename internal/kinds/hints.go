package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// ArgoCDNamespaceHint is the next step when Argo CD is not in the namespace that the provider was given.
const ArgoCDNamespaceHint = "Set namespace in the provider's argocd block to the one that Argo CD runs in."

// MissingNamespaceHint is the next step when an object of this type is created in a namespace that does not exist.
func MissingNamespaceHint(t kube.Type) string {
	switch t {
	case ControlPlane, ObjectRoleBinding:
		return "A group is a namespace of the Space. Correct group, or create it first with idp_spaces_group."
	case Application, ApplicationSet:
		return ArgoCDNamespaceHint
	}
	return "Create the namespace first, or correct its name."
}
