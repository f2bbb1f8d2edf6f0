# One control plane, its gate and its registration.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

resource "idp_spaces_control_plane" "this" {
  group               = var.group
  name                = var.name
  labels              = var.labels
  managed_by          = var.managed_by
  deletion_protection = var.deletion_protection
}

resource "idp_readiness_gate" "healthy" {
  target {
    ref        = idp_spaces_control_plane.this.ref
    conditions = { Healthy = "True" }
  }
}

resource "idp_argocd_bootstrap" "this" {
  cluster    = idp_spaces_control_plane.this.id
  labels     = var.labels
  depends_on = [idp_readiness_gate.healthy]

  dynamic "application" {
    for_each = var.repo_url == null ? [] : [var.repo_url]
    content {
      repo_url = application.value
      path     = "bootstrap"
    }
  }
}

output "id" {
  description = "The plane's id, known once it is registered and bootstrapped."
  value       = idp_argocd_bootstrap.this.id
}

output "manifest" {
  description = "The ControlPlane as YAML, for Git."
  value       = idp_spaces_control_plane.this.manifest
}

output "applications" {
  description = "The Applications that were waited for."
  value       = idp_argocd_bootstrap.this.applications
}
