import {
  to       = idp_secret_sync.this
  identity = { cluster = "argocd", namespace = "tools", name = "prod-kubeconfig" }
}
