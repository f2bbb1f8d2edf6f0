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

resource "idp_spaces_control_plane" "this" {
  for_each = toset(["dev", "staging", "prod"])
  group    = var.group
  name     = each.key
  labels   = { environment = each.key }

  # The one line of a hand-over.
  managed_by = contains(var.handed_over, each.key) ? "gitops" : "terraform"

  deletion_protection = false
}

# This goes on working whoever writes the plane.
resource "idp_argocd_bootstrap" "plane" {
  for_each = idp_spaces_control_plane.this
  cluster  = each.value.id

  application {
    repo_url = var.repo_url
    path     = "bootstrap"
    revision = "main"
  }
}

# Set up once: Argo CD syncs the folder control-planes to the Spaces cluster.
resource "idp_argocd_bootstrap" "spaces" {
  cluster    = "spaces"
  name       = "spaces-${var.group}"
  namespaces = [var.group]

  credentials {
    source               = "service_account"
    service_account_name = "argocd-${var.group}"
  }
  application {
    name        = "control-planes-${var.group}"
    repo_url    = var.repo_url
    path        = "control-planes"
    revision    = "main"
    allow_empty = true
  }
}

output "manifests" {
  value = { for name, plane in idp_spaces_control_plane.this : name => plane.manifest }
}
