# terraform query -generate-config-out=clusters.tf
list "idp_argocd_bootstrap" "prod" {
  provider = idp
  config {
    selector = "environment=prod"
  }
}
