# What a control plane's administrator may do, written from the table in Upbound's RBAC guide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: controlplane-admin}
rules:
  - apiGroups: ["", events.k8s.io]
    resources: [namespaces, events, secrets, configmaps, serviceaccounts]
    verbs: &write [get, list, watch, create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings, roles, rolebindings]
    verbs: *write
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: *write}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: *write}
  - apiGroups:
      - apiextensions.crossplane.io
      - ops.crossplane.io
      - pkg.crossplane.io
      - protection.crossplane.io
      - secrets.crossplane.io
      - external-secrets.io
      - generators.external-secrets.io
      # Crossplane's RBAC manager adds the kinds of providers and XRDs. In the tests, these groups play them.
      - example.com
      - platform.example.com
      - s3.example.com
    resources: ["*"]
    verbs: *write
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [services, pods/log], verbs: &read [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: *read}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, validatingadmissionpolicies]
    verbs: *read
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: controlplane-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controlplane-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "upbound:controlplane:admin"}
