import {
  to       = idp_secret.this
  identity = { cluster = "default/prod", namespace = "crossplane-system", name = "aws" }
}
