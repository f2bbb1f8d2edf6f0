# From an empty cluster to an Argo CD that manages itself and knows a control plane.
#
# 1. Save manifests/install.yaml of an Argo CD release as git/argocd/install.yaml, and push the git folder to repo_url.
# 2. Run: terraform apply -var install=true
#
# Later runs leave that variable out. The first of them drops idp_objects.install from state, and deletes nothing.
# To upgrade Argo CD, replace install.yaml and push.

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
}

locals {
  manifests = join("\n---\n", [for name in ["namespace", "install"] : file("${path.module}/git/argocd/${name}.yaml")])

  # Each object's key, such as Deployment.apps/argocd-server.
  keys = [
    for object in [for document in split("\n---\n", local.manifests) : yamldecode(document)] :
    "${object.kind}${object.apiVersion == "v1" ? "" : ".${dirname(object.apiVersion)}"}/${object.metadata.name}"
  ]
}

# Only Terraform can make the first install. This ends when Argo CD's workloads are ready.
resource "idp_objects" "install" {
  count     = var.install ? 1 : 0
  cluster   = "argocd"
  namespace = "argocd"
  yaml      = sensitive(local.manifests) # These two keep the CRDs' many thousand lines out of the plan.
  sensitive = true
  keep      = local.keys

  lifecycle {
    postcondition {
      condition     = toset(keys(self.objects)) == toset(local.keys)
      error_message = "keep must name every object, or dropping this resource would delete the others."
    }
  }
}

resource "idp_spaces_control_plane" "prod" {
  group = var.group
  name  = "prod"
}

resource "idp_argocd_bootstrap" "prod" {
  cluster    = idp_spaces_control_plane.prod.id
  depends_on = [idp_objects.install]
}

# Argo CD applies the same files from Git. Destroying this Application keeps them.
resource "idp_argocd_application" "argocd" {
  name         = "argocd"
  sync_options = ["ServerSideApply=true"] # The CRDs are too large for a client-side apply.
  depends_on   = [idp_objects.install]

  source {
    repo_url = var.repo_url
    path     = "argocd"
    revision = "main"
  }
  destination {
    server    = "https://kubernetes.default.svc"
    namespace = "argocd"
  }
  automated { self_heal = true }
}

# The hand-over: once Argo CD tracks an object, Terraform gives up its fields, and from then on only reads it.
resource "idp_objects" "argocd" {
  cluster    = "argocd"
  namespace  = "argocd"
  yaml       = sensitive(local.manifests)
  sensitive  = true
  managed_by = "gitops"
  depends_on = [idp_argocd_application.argocd, idp_argocd_bootstrap.prod]
}
