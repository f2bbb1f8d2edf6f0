terraform import idp_secret.this default/prod,crossplane-system,aws
