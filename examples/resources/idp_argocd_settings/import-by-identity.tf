import {
  to       = idp_argocd_settings.this
  identity = { name = "default" }
}
