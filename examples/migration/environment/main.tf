resource "idp_spaces_group" "this" {
  name       = var.group
  managed_by = var.managed_by
}

resource "idp_spaces_control_plane" "this" {
  group      = idp_spaces_group.this.id
  name       = var.name
  labels     = { environment = var.name }
  managed_by = var.managed_by
}

# The registration holds a credential, so it stays in Terraform. Its Application goes to Git.
resource "idp_argocd_bootstrap" "this" {
  cluster = idp_spaces_control_plane.this.id

  application {
    repo_url     = var.repo_url
    path         = "bootstrap"
    namespace    = var.group
    sync_options = ["CreateNamespace=true"]
    managed_by   = var.managed_by
  }
}

resource "idp_argocd_application" "shop" {
  name       = "${var.group}-shop"
  managed_by = var.managed_by

  source {
    repo_url = var.repo_url
    path     = "shop"
  }
  destination {
    name      = idp_argocd_bootstrap.this.name
    namespace = var.group
  }
  automated {}
}

resource "idp_object" "settings" {
  cluster    = idp_argocd_bootstrap.this.id
  managed_by = var.managed_by

  yaml = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = var.group }
    data       = { log_level = "info" }
  })
}

# A ServiceAccount and a Deployment. They run beside the plane, because its administrator may not create Deployments in it.
resource "idp_objects" "web" {
  cluster    = "spaces"
  namespace  = idp_spaces_group.this.id
  yaml       = file("${path.module}/web.yaml")
  managed_by = var.managed_by
}
