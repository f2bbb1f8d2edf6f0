# terraform query -generate-config-out=applications.tf
list "idp_argocd_application" "payments" {
  provider = idp
  limit    = 1000
  config {
    project = "payments"
  }
}
