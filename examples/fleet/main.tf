# Fleet deploys Crossplane, and a cluster that Crossplane then makes joins Fleet.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "kubeconfig" {
  description = "For the cluster that runs the Fleet manager."
  type        = string
}

variable "repo_url" { type = string }

variable "local_namespace" {
  description = "Where Fleet keeps the Cluster for the manager itself."
  type        = string
  default     = "fleet-local"
}

variable "namespace" {
  type    = string
  default = "fleet-default"
}

provider "idp" {
  kubernetes { config_path = var.kubeconfig }

  # Read on first use, so it need not exist when the plan is made.
  cluster {
    name = "edge"
    from_secret {
      namespace = var.namespace
      name      = "edge-connection"
    }
  }
}

resource "idp_fleet_git_repo" "crossplane" {
  namespace = var.local_namespace
  name      = "crossplane"
  repo_url  = var.repo_url
  branch    = "main"
  paths     = ["crossplane"]

  target { cluster_name = "local" }
  correct_drift {}
}

resource "idp_object" "edge" {
  depends_on = [idp_fleet_git_repo.crossplane]
  yaml = yamlencode({
    apiVersion = "platform.example.com/v1"
    kind       = "Cluster"
    metadata   = { name = "edge", namespace = var.namespace }
    spec       = { connectionSecretName = "edge-connection" }
  })
}

resource "idp_fleet_cluster" "edge" {
  namespace  = var.namespace
  name       = "edge"
  cluster    = "edge"
  labels     = { tier = "edge" }
  depends_on = [idp_object.edge]
}
