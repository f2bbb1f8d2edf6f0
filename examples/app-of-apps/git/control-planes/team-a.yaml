apiVersion: spaces.upbound.io/v1beta1
kind: ControlPlane
metadata:
  name: team-a
  namespace: default
spec:
  crossplane: {}
  writeConnectionSecretToRef:
    name: kubeconfig-team-a
