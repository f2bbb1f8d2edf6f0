mock_resource "idp_argocd_bootstrap" {
  defaults = {
    name              = "default/prod"
    server            = "https://spaces.example.com/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod/k8s"
    registration      = "provider"
    on_destroy        = "keep_workloads"
    wait_for          = "synced"
    cluster_resources = false
    credentials       = { exec = { api_version = "client.authentication.k8s.io/v1beta1" } }
    application = {
      name        = "default-prod-bootstrap"
      project     = "default"
      path        = "."
      revision    = "HEAD"
      managed_by  = "terraform"
      allow_empty = false
      prune       = false
      recurse     = false
      self_heal   = true
      helm        = { skip_crds = false }
    }

    id                     = "default/prod"
    secret_name            = "cluster-default-prod-3b1f6c0e"
    secret_uid             = "e3089c7a-7555-4000-8ba4-17007ad25f92"
    credentials_digest     = "9d4e1b7a0c5f38e26a71d0b4c8f3e592"
    applications           = ["default-prod-bootstrap"]
    application_uid        = "e6342c1c-40f9-4904-b234-c93c43b84218"
    application_tracked_by = null
    settled                = true
    inherited_from         = null

    application_manifest = <<-YAML
      apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata:
        name: default-prod-bootstrap
        namespace: argocd
      spec:
        project: default
        source: {repoURL: "https://git.example.com/platform.git", path: ., targetRevision: HEAD}
        destination: {server: "https://spaces.example.com/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod/k8s"}
        syncPolicy:
          automated: {selfHeal: true}
    YAML
  }
}

mock_resource "idp_argocd_application" {
  defaults = {
    managed_by  = "terraform"
    wait_for    = "synced"
    on_destroy  = "keep_workloads"
    project     = "default"
    source_list = false
    source      = { recurse = false, helm = { skip_crds = false } }
    automated   = { allow_empty = false, prune = false, self_heal = true }
    retry       = { limit = 5 }

    id                 = "web"
    uid                = "85a8bb9b-530e-40cb-9e35-3f29b11f0de6"
    revisions          = ["4f2a9c1d07be63a5d8e0b1c47f92a6d35e80c1b7"]
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "argocd"
      api_version  = "argoproj.io/v1alpha1"
      kind         = "Application"
      namespace    = "argocd"
      name         = "web"
      uid          = "85a8bb9b-530e-40cb-9e35-3f29b11f0de6"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata:
        name: web
        namespace: argocd
      spec:
        project: default
        source: {repoURL: "https://git.example.com/platform.git", path: web}
        destination: {name: default/prod, namespace: web}
    YAML
  }
}

mock_resource "idp_argocd_application_set" {
  defaults = {
    managed_by                     = "terraform"
    wait_for                       = "synced"
    go_template                    = false
    preserve_resources_on_deletion = true
    template = {
      project     = "default"
      source_list = false
      source      = { recurse = false, helm = { skip_crds = false } }
      automated   = { allow_empty = false, prune = false, self_heal = true }
      retry       = { limit = 5 }
    }

    id                 = "addons"
    uid                = "2ca106ed-c984-4faa-832f-9525acc10a6c"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "argocd"
      api_version  = "argoproj.io/v1alpha1"
      kind         = "ApplicationSet"
      namespace    = "argocd"
      name         = "addons"
      uid          = "2ca106ed-c984-4faa-832f-9525acc10a6c"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: argoproj.io/v1alpha1
      kind: ApplicationSet
      metadata:
        name: addons
        namespace: argocd
      spec:
        generators:
        - clusters: {}
        syncPolicy: {preserveResourcesOnDeletion: true}
        template:
          metadata: {name: "addons-{{nameNormalized}}"}
          spec:
            project: default
            source: {repoURL: "https://git.example.com/platform.git", path: addons}
            destination: {server: "{{server}}"}
    YAML
  }
}

mock_resource "idp_argocd_project" {
  defaults = {
    managed_by = "terraform"
    wait_for   = "ready"

    id                 = "team-a"
    uid                = "cfa2f9f4-f1ab-4893-b796-ef6eddae9b60"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "argocd"
      api_version  = "argoproj.io/v1alpha1"
      kind         = "AppProject"
      namespace    = "argocd"
      name         = "team-a"
      uid          = "cfa2f9f4-f1ab-4893-b796-ef6eddae9b60"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: argoproj.io/v1alpha1
      kind: AppProject
      metadata:
        name: team-a
        namespace: argocd
      spec:
        sourceRepos: ["https://git.example.com/platform.git"]
        destinations:
        - {name: default/prod, namespace: team-a}
    YAML
  }
}

mock_resource "idp_argocd_repository" {
  defaults = {
    managed_by          = "terraform"
    wait_for            = "ready"
    name                = "platform"
    type                = "git"
    credential_template = false
    enable_lfs          = false
    enable_oci          = false
    insecure            = false

    id                 = "platform"
    uid                = "81fb5892-9356-4c2e-9d93-bf78bc1d8977"
    write_id           = "3341fde7-3cc6-4842-ab45-6d913c0bfc13"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "argocd"
      api_version  = "v1"
      kind         = "Secret"
      namespace    = "argocd"
      name         = "platform"
      uid          = "81fb5892-9356-4c2e-9d93-bf78bc1d8977"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: v1
      kind: Secret
      metadata:
        labels:
          argocd.argoproj.io/secret-type: repository
        name: platform
        namespace: argocd
      data:
        type: Z2l0
        url: aHR0cHM6Ly9naXQuZXhhbXBsZS5jb20vcGxhdGZvcm0uZ2l0
    YAML
  }
}

mock_resource "idp_argocd_settings" {
  defaults = {
    name      = "default"
    overwrite = false

    id        = "default"
    in_effect = ["application.resourceTrackingMethod", "resource.respectRBAC"]
    settled   = true
  }
}
