terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "repo_url" { type = string }
variable "hub_kubeconfig" { type = string }

# One cluster runs both Spaces and Argo CD.
provider "idp" {
  kubernetes { config_path = var.hub_kubeconfig }
}

module "platform" {
  source   = "../platform"
  repo_url = var.repo_url
}

output "applications" {
  value = module.platform.applications
}
