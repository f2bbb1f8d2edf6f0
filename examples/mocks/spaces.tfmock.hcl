mock_resource "idp_spaces_control_plane" {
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

mock_resource "idp_spaces_group" {
  defaults = {
    managed_by          = "terraform"
    wait_for            = "ready"
    deletion_protection = true

    id                 = "team-a"
    uid                = "f3b08f69-32ac-4b62-bd4f-a08455a5b465"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "spaces"
      api_version  = "v1"
      kind         = "Namespace"
      namespace    = null
      name         = "team-a"
      uid          = "f3b08f69-32ac-4b62-bd4f-a08455a5b465"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: v1
      kind: Namespace
      metadata:
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false,Reason=deletion_protection
        labels:
          spaces.upbound.io/group: "true"
          spaces.upbound.io/group-deletion-protection: "true"
        name: team-a
    YAML
  }
}

mock_resource "idp_spaces_role_binding" {
  defaults = {
    managed_by = "terraform"
    wait_for   = "ready"

    id                 = "team-a/teams"
    uid                = "2ed764b2-7e79-4e8b-a0d0-e9b47d50e092"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "spaces"
      api_version  = "authorization.spaces.upbound.io/v1alpha1"
      kind         = "ObjectRoleBinding"
      namespace    = "team-a"
      name         = "teams"
      uid          = "2ed764b2-7e79-4e8b-a0d0-e9b47d50e092"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: authorization.spaces.upbound.io/v1alpha1
      kind: ObjectRoleBinding
      metadata:
        name: teams
        namespace: team-a
      spec:
        object: {apiGroup: core, resource: namespaces, name: team-a}
        subjects:
        - {kind: UpboundTeam, name: 5f0c1a52-7d3e-4b6a-9c11-2e8a4d7b9f30, role: admin}
    YAML
  }
}

# Terraform cannot mock a list of nested attributes, so control_planes is always empty.
mock_data "idp_spaces_control_planes" {
  defaults = {}
}
