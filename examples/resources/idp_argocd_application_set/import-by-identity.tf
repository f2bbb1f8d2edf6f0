import {
  to       = idp_argocd_application_set.this
  identity = { name = "bootstrap" }
}
