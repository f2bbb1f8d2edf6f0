# The provider's rights on the Spaces cluster, for idp_spaces_control_plane and idp_argocd_bootstrap.
# Apply it in each group, and bind it to your own identity.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: terraform-provider-idp
rules:
  - apiGroups: [spaces.upbound.io]
    resources: [controlplanes]
    verbs: [get, list, watch, create, patch, delete]
  # Connection secrets. Without list and watch, a wait for one polls, and a plan reads each one singly.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
