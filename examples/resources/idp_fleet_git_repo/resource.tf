resource "idp_fleet_git_repo" "this" {
  name     = "apps"
  repo_url = "https://git.example.com/apps.git"
  branch   = "main"
  paths    = ["edge"]

  target { cluster_selector = "tier=edge" }
  correct_drift {}
}
