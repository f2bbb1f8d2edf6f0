import {
  to       = idp_argocd_repository.this
  identity = { name = "platform" }
}
