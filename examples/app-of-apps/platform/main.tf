terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "repo_url" {
  description = "The repository that holds the git folder, with this URL in argocd/apps too."
  type        = string
}

variable "control_planes" {
  description = "The ids of the control planes under control-planes in Git."
  type        = set(string)
  default     = ["default/team-a"]
}

resource "idp_argocd_settings" "spaces" {
  name                  = "spaces"
  tracking_method       = "annotation"
  respect_rbac          = "normal"
  builtin_health_checks = ["control_plane", "crossplane", "application"]

  # Argo CD 3.2 to 3.4 crashes on the Pods of a control plane.
  resource_exclusion {
    api_groups = [""]
    kinds      = ["Pod"]
    clusters   = ["*/apis/spaces.upbound.io/*"]
  }
}

# A remote Spaces cluster gets a service account. The hub itself needs none.
resource "idp_argocd_bootstrap" "spaces" {
  cluster    = "spaces"
  depends_on = [idp_argocd_settings.spaces]
}

resource "idp_argocd_application" "root" {
  name       = "root"
  depends_on = [idp_argocd_bootstrap.spaces]

  source {
    repo_url = var.repo_url
    revision = "main"
    path     = "argocd/apps"
  }
  destination {
    server    = "https://kubernetes.default.svc"
    namespace = "argocd"
  }
  automated {}
}

# Registration is the gate: the ApplicationSet sees a plane only once its API answers.
resource "idp_argocd_bootstrap" "plane" {
  for_each         = var.control_planes
  cluster          = each.key
  labels           = { "bootstrap.spaces.upbound.io/enabled" = "true" }
  application_sets = ["bootstrap"]
  depends_on       = [idp_argocd_application.root]
}

output "applications" {
  value = flatten([for plane in idp_argocd_bootstrap.plane : plane.applications])
}
