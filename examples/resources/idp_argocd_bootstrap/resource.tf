resource "idp_spaces_control_plane" "prod" {
  name = "prod"
}

resource "idp_argocd_bootstrap" "prod" {
  # Refer to id, so that a replaced plane is registered again.
  cluster = idp_spaces_control_plane.prod.id
  labels  = { environment = "prod" }

  application {
    repo_url = "https://git.example.com/platform.git"
    path     = "bootstrap"
    revision = "main"
  }
}

# The provider reaches this cluster through a tunnel, so the hub needs an address of its own.
resource "idp_argocd_bootstrap" "edge" {
  cluster = "kubernetes"
  name    = "edge"
  server  = "https://edge.internal.example.com:6443"

  # Lets a destroy finish after the cluster itself has been deleted.
  abandon_service_account = true
}

# The provider has no connection to this cluster. Only the hub has to reach it.
resource "idp_argocd_bootstrap" "factory" {
  cluster   = "factory"
  server    = "https://factory.internal.example.com:6443"
  proxy_url = "http://proxy.internal.example.com:3128"

  credentials {
    source   = "token"
    token_wo = var.factory_token
  }
}

variable "factory_token" {
  type      = string
  ephemeral = true
  default   = "replace-me"
}
