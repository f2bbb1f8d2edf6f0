# For an HCP Terraform workspace: no kubeconfig, no other program, and no route to a Kubernetes API
# but Upbound's. Set UP_TOKEN and ARGOCD_AUTH_TOKEN as sensitive environment variables.
# UP_TOKEN must be that of an owner or admin of the organization, as no other creates a group.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "space_host" { type = string }
variable "organization" { type = string }
variable "argocd_address" { type = string }
variable "group" { type = string }

variable "argocd_robot_token" {
  description = "An Upbound robot token for Argo CD alone."
  type        = string
  ephemeral   = true
}

variable "argocd_team_id" {
  description = "The UUID of the Upbound team that the robot is in."
  type        = string
}

variable "space_ca_certificate" {
  description = "The Space's CA, as in the kubeconfig that `up ctx` writes. Null trusts the system's."
  type        = string
  default     = null
}

provider "idp" {
  spaces {
    upbound {
      host           = var.space_host
      organization   = var.organization
      ca_certificate = var.space_ca_certificate
    }
  }
  argocd {
    api { server_addr = var.argocd_address }
  }
}

resource "idp_spaces_group" "this" {
  name = var.group
}

# A robot is refused in a group, and in its control planes, until its team has a role there.
resource "idp_spaces_role_binding" "this" {
  group = idp_spaces_group.this.name
  name  = "teams"
  teams = { (var.argocd_team_id) = "admin" }
}

resource "idp_spaces_control_plane" "prod" {
  group = idp_spaces_group.this.name
  name  = "prod"
}

# Argo CD's image must hold the up program, and argocd-cm must have resource.respectRBAC: normal.
resource "idp_argocd_bootstrap" "prod" {
  cluster = idp_spaces_control_plane.prod.id
  labels  = { environment = "prod" }

  credentials {
    source   = "upbound_token"
    token_wo = var.argocd_robot_token
  }

  depends_on = [idp_spaces_role_binding.this]
}
