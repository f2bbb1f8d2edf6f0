mock_resource "idp_managed_resource" {
  defaults = {
    managed_by          = "terraform"
    wait_for            = "ready"
    cluster             = "kubernetes"
    control             = "observe"
    deletion_protection = false
    external_name       = "acme-logs"
    version             = "v1beta1"

    id                   = "kubernetes,Bucket.s3.aws.m.upbound.io,data,logs"
    uid                  = "67eadff1-ba23-414c-8594-557b386eca73"
    attributes           = { id = "acme-logs", arn = "arn:aws:s3:::acme-logs", region = "eu-west-1" }
    sensitive_attributes = null
    proof                = { same_id = "held", same_values = "held", same_secrets = "not needed", no_diff = "held" }
    mapping              = "{}"
    settled              = true
    tracked_by           = null
    inherited_from       = null
    sensitive_manifest   = null

    ref = {
      cluster      = "kubernetes"
      api_version  = "s3.aws.m.upbound.io/v1beta1"
      kind         = "Bucket"
      namespace    = "data"
      name         = "logs"
      uid          = "67eadff1-ba23-414c-8594-557b386eca73"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: s3.aws.m.upbound.io/v1beta1
      kind: Bucket
      metadata:
        annotations:
          crossplane.io/external-name: acme-logs
        name: logs
        namespace: data
      spec:
        managementPolicies: [Observe]
        forProvider: {region: eu-west-1}
    YAML
  }
}
