# With -var commit=..., the apply ends only when Argo CD has deployed that commit.
resource "idp_readiness_gate" "deployed" {
  target {
    cluster     = "argocd"
    api_version = "argoproj.io/v1alpha1"
    kind        = "Application"
    namespace   = "argocd"
    name        = idp_argocd_bootstrap.prod.application.name
    revision    = var.commit
  }
}
