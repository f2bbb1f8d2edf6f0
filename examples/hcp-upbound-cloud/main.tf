# For an HCP Terraform workspace: no kubeconfig, no other program, and no route to a Kubernetes API
# but Upbound's. Set UP_TOKEN and ARGOCD_AUTH_TOKEN as sensitive environment variables.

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

provider "idp" {
  spaces {
    upbound {
      host         = var.space_host
      organization = var.organization
    }
  }
  argocd {
    api { server_addr = var.argocd_address }
  }
}

resource "idp_spaces_group" "this" {
  name = var.group
}

resource "idp_spaces_control_plane" "prod" {
  group = idp_spaces_group.this.name
  name  = "prod"
}

# Argo CD's image must hold the up program.
resource "idp_argocd_bootstrap" "prod" {
  cluster = idp_spaces_control_plane.prod.id
  labels  = { environment = "prod" }

  credentials {
    source   = "upbound_token"
    token_wo = var.argocd_robot_token
  }
}
