terraform import idp_managed_resource.this default/prod,Bucket.s3.aws.m.upbound.io,data,reports
