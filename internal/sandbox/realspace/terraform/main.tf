terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "group" { type = string }
variable "plane" { type = string }
variable "hub_kubeconfig" { type = string }
variable "argocd_namespace" { type = string }
variable "repo_url" { type = string }
variable "crossplane_version" { type = string }

variable "paused" {
  type    = bool
  default = false
}

resource "idp_spaces_group" "this" {
  name                = var.group
  deletion_protection = false
}

resource "idp_spaces_control_plane" "this" {
  group               = idp_spaces_group.this.name
  name                = var.plane
  deletion_protection = false

  crossplane {
    version = var.crossplane_version
    channel = "None"
    paused  = var.paused
  }
}

# A paused plane is not Healthy, so the gate names the plane and does not follow its ref.
resource "idp_readiness_gate" "healthy" {
  target {
    cluster     = "spaces"
    api_version = "spaces.upbound.io/v1beta1"
    kind        = "ControlPlane"
    namespace   = idp_spaces_control_plane.this.group
    name        = idp_spaces_control_plane.this.name
    conditions  = { Healthy = "True" }
  }
}
