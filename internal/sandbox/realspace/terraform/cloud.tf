variable "upbound" {
  type = object({ host = string, organization = string, auth_url = string, ca = string, team = string })
}

variable "robot_token" {
  type      = string
  ephemeral = true
}

provider "idp" {
  # The clean-up has to find a failed create in state.
  on_failed_create = "taint"

  spaces {
    upbound {
      host           = var.upbound.host
      organization   = var.upbound.organization
      auth_url       = var.upbound.auth_url == "" ? null : var.upbound.auth_url
      ca_certificate = var.upbound.ca == "" ? null : var.upbound.ca
    }
  }
  argocd {
    namespace = var.argocd_namespace
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

resource "idp_spaces_role_binding" "this" {
  group = idp_spaces_group.this.name
  name  = "teams"
  teams = { (var.upbound.team) = "admin" }
}

resource "idp_argocd_bootstrap" "this" {
  cluster    = idp_spaces_control_plane.this.id
  depends_on = [idp_readiness_gate.healthy, idp_spaces_role_binding.this]

  credentials {
    source   = "upbound_token"
    token_wo = var.robot_token
  }

  application {
    repo_url = var.repo_url
    path     = "bootstrap"
    revision = "main"
  }
}
