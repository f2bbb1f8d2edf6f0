import {
  to       = idp_argocd_bootstrap.prod
  identity = { cluster = "default/prod" }
}
