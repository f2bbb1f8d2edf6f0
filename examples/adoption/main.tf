# Five resources move from the Vault provider to Crossplane, on to Git, and back. Vault plays the cloud,
# and Crossplane's provider runs in the hub. Apply this folder, and then follow the files in steps.

terraform {
  required_version = ">= 1.11"

  required_providers {
    idp   = { source = "idp-bridge/idp" }
    vault = { source = "hashicorp/vault" }
  }
}

# It reads VAULT_ADDR and VAULT_TOKEN. A child token would be a write in the audit log.
provider "vault" {
  skip_child_token = true
}

provider "idp" {
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
  gitops {
    repo_url       = var.git_url
    path           = "clusters"
    username       = var.git_username
    password       = var.git_password
    ca_certificate = var.git_ca_certificate
  }
}

resource "idp_argocd_repository" "platform" {
  name        = "${var.prefix}-adopted"
  url         = var.git_url
  username    = var.git_username
  password_wo = var.git_password
}

module "carrier" {
  source = "../modules/gitops-carrier"

  name     = "${var.prefix}-adopted"
  repo_url = idp_argocd_repository.platform.url
}
