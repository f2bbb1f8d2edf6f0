apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: bootstrap
  namespace: argocd
spec:
  generators:
    - clusters:
        selector:
          matchLabels:
            bootstrap.spaces.upbound.io/enabled: "true"
  syncPolicy:
    preserveResourcesOnDeletion: true
  template:
    metadata:
      name: bootstrap-{{nameNormalized}}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: main
        path: bootstrap
      destination:
        server: "{{server}}"
      syncPolicy:
        automated:
          selfHeal: true
