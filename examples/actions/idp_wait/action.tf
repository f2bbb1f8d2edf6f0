# terraform apply -invoke=action.idp_wait.root
action "idp_wait" "root" {
  config {
    target {
      cluster     = "argocd"
      api_version = "argoproj.io/v1alpha1"
      kind        = "Application"
      namespace   = "argocd"
      name        = "root"
    }
  }
}
