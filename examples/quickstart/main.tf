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

resource "idp_spaces_control_plane" "prod" {
  name                = "prod"
  labels              = { environment = "prod" }
  deletion_protection = var.deletion_protection
}

resource "idp_readiness_gate" "prod" {
  target {
    ref        = idp_spaces_control_plane.prod.ref
    conditions = { Healthy = "True" }
  }
}

resource "idp_argocd_bootstrap" "prod" {
  cluster    = idp_spaces_control_plane.prod.id
  labels     = idp_spaces_control_plane.prod.labels
  depends_on = [idp_readiness_gate.prod]

  application {
    repo_url = var.repo_url
    path     = "bootstrap"
    revision = "main"
  }
}

output "endpoint" {
  value = idp_spaces_control_plane.prod.endpoint
}

output "applications" {
  value = idp_argocd_bootstrap.prod.applications
}
