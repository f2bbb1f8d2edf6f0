terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  # Written on each object, so that others can tell which workspace has it.
  owner = "teams/${var.team}"

  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

resource "idp_spaces_group" "team" {
  name                = var.team
  deletion_protection = var.deletion_protection
}

resource "idp_spaces_control_plane" "prod" {
  group               = idp_spaces_group.team.id
  name                = "prod"
  wait_for            = "healthy"
  deletion_protection = var.deletion_protection

  # With the channel None, only a change here upgrades Crossplane.
  crossplane {
    channel = "None"
    version = var.crossplane_version
  }
}

# What the team's Crossplane ProviderConfig logs in with. It reaches neither Git nor state.
resource "idp_secret" "cloud" {
  cluster          = idp_spaces_control_plane.prod.id
  namespace        = var.team
  create_namespace = true
  name             = "cloud-credentials"
  data_wo          = { credentials = var.cloud_credentials }
}

# The team may deploy from one repository to one namespace, and no cluster-scoped kind.
resource "idp_argocd_project" "team" {
  name         = var.team
  source_repos = [var.repo_url]

  destination {
    server    = idp_spaces_control_plane.prod.endpoint
    namespace = var.team
  }
}

resource "idp_argocd_bootstrap" "prod" {
  cluster = idp_spaces_control_plane.prod.id
  labels  = { team = var.team, environment = "prod" }

  application {
    project  = idp_argocd_project.team.name
    repo_url = var.repo_url
    path     = "bootstrap"
    revision = "main"

    # Referring to the Secret puts it, and its namespace, before the first sync.
    namespace = idp_secret.cloud.namespace
  }
}

output "endpoint" {
  value = idp_spaces_control_plane.prod.endpoint
}
