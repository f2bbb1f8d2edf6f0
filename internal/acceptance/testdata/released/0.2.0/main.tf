resource "idp_argocd_project" "this" {
  name         = "GROUP"
  source_repos = ["*"]
  extra        = "orphanedResources: {warn: true}"
  destination {
    name      = "in-cluster"
    namespace = "GROUP"
  }
  cluster_resource_whitelist { kind = "Namespace" }
  role {
    name     = "dev"
    policies = ["p, proj:GROUP:dev, applications, get, GROUP/*, allow"]
  }
  sync_window {
    kind         = "deny"
    schedule     = "0 0 * * *"
    duration     = "1h"
    applications = ["none"]
  }
}

resource "idp_argocd_application" "this" {
  name        = "GROUP"
  namespace   = "argocd"
  project     = idp_argocd_project.this.name
  source_list = true
  extra       = "revisionHistoryLimit: 3"
  wait_for    = "none"
  source {
    repo_url = "REPO"
    path     = "chart"
    extra    = "name: web"
    helm {
      values_object              = yamlencode({ a = 1 })
      string_parameters          = { b = "2" }
      ignore_missing_value_files = true
    }
  }
  destination { name = "in-cluster" }
}

resource "idp_argocd_application_set" "this" {
  name           = "GROUP"
  go_template    = true
  generators     = yamlencode([{ list = { elements = [] } }])
  template_patch = "{}"
  wait_for       = "none"
  rolling_sync {
    step { selector = "env=dev" }
  }
  template {
    name = "GROUP-{{.name}}"
    source {
      repo_url = "REPO"
      path     = "bootstrap"
    }
    destination { name = "in-cluster" }
  }
}

resource "idp_objects" "this" {
  namespace     = "GROUP"
  ignore_fields = ["/data/other"]
  yaml          = <<-YAML
    {apiVersion: v1, kind: ConfigMap, metadata: {name: one-of-many}, data: {a: b}}
    ---
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: one-of-many}}
  YAML
}

resource "idp_object" "this" {
  default_namespace = "GROUP"
  ignore_fields     = ["/data/other"]
  yaml              = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}"
}

resource "idp_secret" "this" {
  namespace = "GROUP"
  name      = "own"
  data_wo   = { password = file("password") }
}
