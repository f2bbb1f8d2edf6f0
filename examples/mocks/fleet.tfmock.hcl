mock_resource "idp_fleet_cluster" {
  defaults = {
    managed_by = "terraform"
    wait_for   = "registered"
    namespace  = "fleet-default"
    paused     = false

    id                 = "fleet-default/edge"
    uid                = "7e60df30-d5f6-4954-818f-d63fdf8d53b0"
    write_id           = "e44a6fc9-ad77-45ad-8f7d-d28333adb83c"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "fleet"
      api_version  = "fleet.cattle.io/v1alpha1"
      kind         = "Cluster"
      namespace    = "fleet-default"
      name         = "edge"
      uid          = "7e60df30-d5f6-4954-818f-d63fdf8d53b0"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: fleet.cattle.io/v1alpha1
      kind: Cluster
      metadata:
        name: edge
        namespace: fleet-default
      spec:
        kubeConfigSecret: edge-fleet-kubeconfig
    YAML
  }
}

mock_resource "idp_fleet_git_repo" {
  defaults = {
    managed_by     = "terraform"
    wait_for       = "ready"
    namespace      = "fleet-default"
    paused         = false
    keep_resources = true
    correct_drift  = { force = false }
    target         = { all_clusters = false }

    id                 = "fleet-default/apps"
    uid                = "67c7eeb2-f9c6-445a-97be-0cbf01b4a96c"
    commit             = "4f2a9c1d07be63a5d8e0b1c47f92a6d35e80c1b7"
    write_id           = "43d6c44a-4c87-436a-b75e-cfb53752145c"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "fleet"
      api_version  = "fleet.cattle.io/v1alpha1"
      kind         = "GitRepo"
      namespace    = "fleet-default"
      name         = "apps"
      uid          = "67c7eeb2-f9c6-445a-97be-0cbf01b4a96c"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: fleet.cattle.io/v1alpha1
      kind: GitRepo
      metadata:
        name: apps
        namespace: fleet-default
      spec:
        repo: https://git.example.com/platform.git
        keepResources: true
    YAML
  }
}
