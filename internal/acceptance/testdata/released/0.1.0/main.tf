resource "idp_spaces_group" "this" {
  name                = "GROUP-team"
  deletion_protection = false
}

resource "spaces_control_plane" "prod" {
  provider            = idp
  group               = "GROUP"
  name                = "prod"
  labels              = { world = "GROUP" }
  deletion_protection = false
  crossplane { channel = "Patch" }
  timeouts { create = "5m" }
}

resource "idp_spaces_control_plane" "dev" {
  group               = "GROUP"
  name                = "dev"
  deletion_protection = false
}

resource "idp_readiness_gate" "this" {
  triggers = { version = "1" }
  target {
    ref     = spaces_control_plane.prod.ref
    outputs = { name = "self.metadata.name" }
  }
}

resource "argocd_bootstrap" "prod" {
  provider = idp
  cluster  = spaces_control_plane.prod.id
  labels   = spaces_control_plane.prod.labels
  application {
    repo_url = "REPO"
    path     = "bootstrap"
  }
}

resource "idp_argocd_bootstrap" "dev" {
  cluster = idp_spaces_control_plane.dev.id
  credentials {
    source               = "service_account"
    service_account_name = "GROUP"
  }
}

resource "idp_argocd_application" "this" {
  name     = "GROUP"
  wait_for = "none"
  source {
    repo_url = "REPO"
    path     = "chart"
    helm { parameters = { a = "1" } }
  }
  destination { name = "in-cluster" }
  retry {}
}

resource "idp_argocd_application_set" "this" {
  name = "GROUP"
  cluster_generator { selector = "world=none" }
  template {
    name = "GROUP-{{nameNormalized}}"
    source {
      repo_url = "REPO"
      path     = "bootstrap"
    }
    destination { server = "{{server}}" }
    automated {}
  }
}

resource "idp_argocd_repository" "this" {
  name        = "GROUP"
  url         = "https://git.example.com/GROUP.git"
  username    = "git"
  password_wo = file("password")
}

resource "idp_argocd_settings" "this" {
  name    = "GROUP"
  entries = { "ui.bannercontent" = "GROUP" }
  health_check {
    group = "GROUP.example.com"
    kind  = "Widget"
    lua   = "return {}"
  }
}

resource "idp_object" "this" {
  yaml    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP}, data: {a: b}}"
  outputs = { a = "self.data.a" }
}

resource "idp_secret_sync" "this" {
  namespace = "GROUP"
  name      = "copy"
  keys      = ["kubeconfig"]
  rename    = { kubeconfig = "value" }
  source {
    cluster   = "spaces"
    namespace = "GROUP"
    name      = spaces_control_plane.prod.connection_secret_name
  }
}

resource "idp_fleet_cluster" "this" {
  namespace = "GROUP"
  name      = "prod"
  cluster   = spaces_control_plane.prod.id
  wait_for  = "none"
}

resource "idp_fleet_git_repo" "this" {
  namespace = "GROUP"
  name      = "apps"
  repo_url  = "REPO"
  wait_for  = "none"
  target { all_clusters = true }
  credentials {
    username    = "git"
    password_wo = file("password")
  }
}
