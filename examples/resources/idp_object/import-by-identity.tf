import {
  to       = idp_object.this
  identity = { cluster = "default/prod", api_version = "pkg.crossplane.io/v1", kind = "Provider", name = "provider-aws-s3" }
}
