# The provider's rights on the hub, for idp_argocd_bootstrap. Apply it in Argo CD's namespace, and
# bind it to your own identity. Listing Secrets, which finds duplicates, shows every credential there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: terraform-provider-idp
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  # argocd-cm shows that Argo CD is in the namespace, before a credential is written there.
  # argocd-cmd-params-cm shows the policy of ApplicationSets, and whether other namespaces may hold any.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm, argocd-cmd-params-cm]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, create, patch, delete]
  # patch asks a set to generate again. Where Argo CD serves sets in other namespaces, grant this rule
  # and the one above there too.
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [get, list, watch, patch]
