variable "spaces_kubeconfig" { type = string }

provider "idp" {
  # The clean-up has to find a failed create in state.
  on_failed_create = "taint"

  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
  argocd {
    namespace = var.argocd_namespace
    kubernetes { config_path = var.hub_kubeconfig }
  }
}

resource "idp_argocd_bootstrap" "this" {
  cluster    = idp_spaces_control_plane.this.id
  depends_on = [idp_readiness_gate.healthy]

  application {
    repo_url = var.repo_url
    path     = "bootstrap"
    revision = "main"
  }
}
