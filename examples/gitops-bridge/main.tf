terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

locals {
  environments = { for environment in var.environments : environment.name => environment }
}

resource "idp_spaces_control_plane" "this" {
  for_each            = local.environments
  group               = var.group
  name                = each.key
  deletion_protection = var.deletion_protection
}

# Labels choose a cluster's add-ons. Annotations carry what Terraform knows into their Helm values.
resource "idp_argocd_bootstrap" "this" {
  for_each = local.environments
  cluster  = idp_spaces_control_plane.this[each.key].id

  labels = merge(
    { group = var.group, environment = each.key },
    { for addon in each.value.addons : "enable_${addon}" => "true" },
  )
  annotations = { domain = each.value.domain }
}
