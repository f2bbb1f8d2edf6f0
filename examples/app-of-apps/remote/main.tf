terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "repo_url" { type = string }
variable "hub_kubeconfig" { type = string }
variable "spaces_kubeconfig" { type = string }

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

module "platform" {
  source   = "../platform"
  repo_url = var.repo_url
}

output "applications" {
  value = module.platform.applications
}
