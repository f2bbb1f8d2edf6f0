terraform import idp_secret_sync.this argocd,tools,prod-kubeconfig
