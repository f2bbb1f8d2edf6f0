terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
  gitops {
    repo_url       = var.repo_url
    branch         = "main"
    path           = "clusters"
    review_branch  = var.review_branch
    username       = var.git_username
    password       = var.git_password
    ca_certificate = var.git_ca_certificate
  }
}

module "environment" {
  source   = "./environment"
  for_each = toset(["dev", "staging", "prod"])

  name     = each.key
  group    = "${var.prefix}-${each.key}"
  repo_url = idp_argocd_repository.platform.url

  # The one line of a hand-over.
  managed_by = contains(var.handed_over, each.key) ? "gitops" : "terraform"
}
