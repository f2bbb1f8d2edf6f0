terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  spaces {
    kubernetes { config_path = "spaces.kubeconfig" }
  }
  argocd {
    kubernetes { config_path = "hub.kubeconfig" }
  }
}
