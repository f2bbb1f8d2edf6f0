# terraform query -generate-config-out=repositories.tf
list "idp_argocd_repository" "platform" {
  provider = idp
  config {
    url_prefix = "https://git.example.com/platform/"
  }
}
