resource "idp_argocd_project" "this" {
  name         = "payments"
  source_repos = ["https://git.example.com/payments/*"]

  destination {
    name      = "payments-*"
    namespace = "*"
  }
  cluster_resource_whitelist { kind = "Namespace" }
  namespace_resource_blacklist { kind = "ResourceQuota" }

  role {
    name     = "deployer"
    groups   = ["payments-engineers"]
    policies = ["p, proj:payments:deployer, applications, sync, payments/*, allow"]
  }
  sync_window {
    kind        = "deny"
    schedule    = "0 16 * * 5"
    duration    = "64h"
    time_zone   = "Europe/Berlin"
    clusters    = ["payments-prod"]
    manual_sync = true
  }
}
