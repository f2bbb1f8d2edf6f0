resource "idp_argocd_application" "this" {
  name         = "web"
  sync_options = ["CreateNamespace=true"]

  source {
    repo_url = "https://charts.example.com"
    chart    = "web"
    revision = "1.4.2"
    helm { value_files = ["$config/web/values.yaml"] }
  }
  source {
    repo_url = "https://git.example.com/config.git"
    ref      = "config"
  }
  destination {
    server    = "https://kubernetes.default.svc"
    namespace = "web"
  }
  automated { prune = true }
}
