import {
  to       = idp_managed_resource.this
  identity = { cluster = "default/prod", kind = "Bucket.s3.aws.m.upbound.io", namespace = "data", name = "reports" }
}
