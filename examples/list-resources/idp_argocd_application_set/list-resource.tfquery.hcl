# terraform query -generate-config-out=sets.tf
list "idp_argocd_application_set" "all" {
  provider = idp
}
