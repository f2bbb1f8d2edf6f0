# A control plane's kubeconfig, for a tool on a remote hub.
resource "idp_secret_sync" "this" {
  cluster          = "argocd"
  namespace        = "tools"
  name             = "prod-kubeconfig"
  keys             = ["kubeconfig"]
  create_namespace = true

  source {
    cluster   = "spaces"
    namespace = "default"
    name      = "kubeconfig-prod"
  }
}
