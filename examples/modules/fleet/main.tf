# Any number of control planes, under one provider block.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "planes" {
  description = "The planes by name. Set managed_by to gitops to hand one over."
  type = map(object({
    labels     = optional(map(string), {})
    managed_by = optional(string, "terraform")
  }))
}

variable "group" {
  type    = string
  default = "default"
}

variable "repo_url" {
  description = "A repository with a folder bootstrap. Leave it out where an ApplicationSet does that job."
  type        = string
  default     = null
}

variable "deletion_protection" {
  type    = bool
  default = true
}

module "plane" {
  source   = "../control-plane"
  for_each = var.planes

  group               = var.group
  name                = each.key
  labels              = each.value.labels
  managed_by          = each.value.managed_by
  repo_url            = var.repo_url
  deletion_protection = var.deletion_protection
}

output "ids" {
  value = { for name, plane in module.plane : name => plane.id }
}

output "manifests" {
  description = "Each ControlPlane as YAML, for the repository-layout module."
  value       = { for name, plane in module.plane : name => plane.manifest }
}
