# Argo CD has to read the repository,
resource "idp_argocd_repository" "platform" {
  name        = "${var.prefix}-platform"
  url         = var.repo_url
  username    = var.git_username
  password_wo = var.git_password
}

# to reach the cluster that holds the groups and the planes,
resource "idp_argocd_bootstrap" "spaces" {
  cluster = "spaces"
  name    = "${var.prefix}-spaces"

  credentials {
    source               = "service_account"
    service_account_name = "argocd-${var.prefix}"
  }
}

# and to sync each folder under clusters to its cluster.
module "carrier" {
  source = "../modules/gitops-carrier"

  name     = "${var.prefix}-gitops"
  repo_url = idp_argocd_repository.platform.url
  branch   = "main"
  path     = "clusters"
  clusters = { spaces = idp_argocd_bootstrap.spaces.name }
}
