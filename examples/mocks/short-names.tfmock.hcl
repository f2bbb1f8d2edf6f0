# The same data for the two types that also have a name without idp_.

mock_resource "spaces_control_plane" {
  defaults = {
    managed_by                = "terraform"
    wait_for                  = "ready"
    group                     = "default"
    connection_secret_name    = "kubeconfig-prod"
    deletion_protection       = true
    abandon_managed_resources = false
    crossplane                = { channel = "Stable", paused = false }
    host_namespace            = { deletion_policy = "Delete" }
    restore_from              = { kind = "Backup" }

    id                 = "default/prod"
    uid                = "72e63ac7-a953-4322-9f70-d5dc2e675fc7"
    endpoint           = "https://spaces.example.com/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod/k8s"
    crossplane_version = "2.1.7-up.2"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "spaces"
      api_version  = "spaces.upbound.io/v1beta1"
      kind         = "ControlPlane"
      namespace    = "default"
      name         = "prod"
      uid          = "72e63ac7-a953-4322-9f70-d5dc2e675fc7"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: spaces.upbound.io/v1beta1
      kind: ControlPlane
      metadata:
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false,Reason=deletion_protection
        name: prod
        namespace: default
      spec:
        crossplane: {}
        writeConnectionSecretToRef:
          name: kubeconfig-prod
    YAML
  }
}

mock_resource "argocd_bootstrap" {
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
