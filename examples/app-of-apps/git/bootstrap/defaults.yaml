# Providers and Configurations belong in this wave too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: defaults
  namespace: platform
  annotations:
    argocd.argoproj.io/sync-wave: "2"
data:
  region: eu-west-1
