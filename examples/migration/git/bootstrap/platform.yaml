apiVersion: v1
kind: ConfigMap
metadata:
  name: platform
data:
  contact: platform@example.com
