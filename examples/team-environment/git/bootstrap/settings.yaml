# It names no namespace, so it goes to the team's. A ProviderConfig belongs in this folder too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  region: eu-west-1
