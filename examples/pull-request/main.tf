terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  owner = "previews/${var.pull_request}"

  # Save a create that fails in state, so that destroy can remove it.
  on_failed_create = "taint"

  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

resource "idp_spaces_control_plane" "preview" {
  group               = var.group
  name                = "pr-${var.pull_request}"
  wait_for            = "healthy"
  deletion_protection = false
}

resource "idp_argocd_bootstrap" "preview" {
  cluster = idp_spaces_control_plane.preview.id

  # Have Argo CD delete what it deployed, while Crossplane still runs and can delete the cloud's part.
  on_destroy = "delete_workloads"

  application {
    repo_url  = var.repo_url
    path      = "bootstrap"
    revision  = var.commit
    namespace = "default" # For the manifests that name none.
    prune     = true
  }
}

output "endpoint" {
  value = idp_spaces_control_plane.preview.endpoint
}
