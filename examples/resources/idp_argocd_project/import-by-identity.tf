import {
  to       = idp_argocd_project.this
  identity = { name = "payments" }
}
