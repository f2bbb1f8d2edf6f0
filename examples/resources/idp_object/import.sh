terraform import idp_object.this default/prod,pkg.crossplane.io/v1,Provider,,provider-aws-s3
