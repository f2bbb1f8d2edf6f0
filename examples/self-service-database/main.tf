# A database from a control plane, whose password reaches the app's cluster before the app syncs.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "spaces_kubeconfig" { type = string }
variable "hub_kubeconfig" { type = string }
variable "repo_url" { type = string }

variable "control_plane" {
  description = "The id of a control plane that offers the Database API."
  type        = string
}

variable "team" {
  description = "The team's namespace, in the control plane and on the hub."
  type        = string
}

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

resource "idp_object" "database" {
  cluster = var.control_plane
  yaml = yamlencode({
    apiVersion = "platform.example.com/v1"
    kind       = "Database"
    metadata   = { name = "orders", namespace = var.team }
    spec       = { size = "small" }
  })
  outputs = { secret = "self.status.connectionSecret" }
}

resource "idp_secret_sync" "database" {
  cluster          = "argocd"
  namespace        = var.team
  name             = "orders-database"
  keys             = ["endpoint", "password"]
  create_namespace = true

  source {
    cluster   = var.control_plane
    namespace = var.team
    name      = idp_object.database.values.secret
  }
}

resource "idp_argocd_application" "orders" {
  name       = "${var.team}-orders"
  depends_on = [idp_secret_sync.database]

  source {
    repo_url = var.repo_url
    path     = "orders"
  }
  destination {
    server    = "https://kubernetes.default.svc"
    namespace = var.team
  }
  automated {}
}
