import {
  to       = idp_argocd_application.this
  identity = { name = "web" }
}
