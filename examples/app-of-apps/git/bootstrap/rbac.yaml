# Spaces lets the bootstrap identity bind controlplane-admin, but not cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: platform-team
  namespace: platform
  annotations:
    argocd.argoproj.io/sync-wave: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: controlplane-admin
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: platform-team
