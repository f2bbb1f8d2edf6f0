# terraform query -generate-config-out=projects.tf
list "idp_argocd_project" "all" {
  provider = idp
}
