apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: control-planes
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: control-planes
  # Terraform registers this name in both topologies, so one tree serves both.
  destination:
    name: spaces
  syncPolicy:
    # No prune: removing a file must not delete a control plane.
    automated:
      selfHeal: true
