terraform import idp_argocd_bootstrap.prod default/prod
