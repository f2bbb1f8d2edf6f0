resource "idp_spaces_control_plane" "prod" {
  name = "prod"
}

resource "idp_argocd_bootstrap" "prod" {
  # Refer to id, so that a replaced plane is registered again.
  cluster = idp_spaces_control_plane.prod.id
  labels  = { environment = "prod" }

  application {
    repo_url = "https://git.example.com/platform.git"
    path     = "bootstrap"
    revision = "main"
  }
}
