run "manifests_land_in_their_folders" {
  variables {
    checkout       = "checkout"
    applications   = { root = "kind: Application\n" }
    control_planes = { prod = "kind: ControlPlane\n" }
    bootstrap      = { team = "kind: Namespace\n" }
  }
  assert {
    condition     = output.files == ["argocd/apps/root.yaml", "bootstrap/team.yaml", "control-planes/prod.yaml"]
    error_message = "A manifest is in the wrong folder."
  }
  assert {
    condition     = file(local_file.manifest["control-planes/prod.yaml"].filename) == "kind: ControlPlane\n"
    error_message = "The file does not hold the manifest."
  }
}
