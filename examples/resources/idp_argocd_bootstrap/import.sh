terraform import idp_argocd_bootstrap.prod default/prod

# A cluster that the provider has no connection to goes by its name in Argo CD.
terraform import idp_argocd_bootstrap.factory factory
