variable "bucket" {
  description = "A whole aws_s3_bucket. Next to the resource itself, write from = aws_s3_bucket.logs."
  type        = any
}

# Step 1: rehearse. The AWS provider still owns the bucket, and nothing is written to AWS.
resource "idp_managed_resource" "logs" {
  cluster      = "default/prod"
  kind         = "Bucket.s3.aws.m.upbound.io"
  namespace    = "data"
  name         = "logs"
  from         = var.bucket
  from_address = "aws_s3_bucket.logs"
}

# Step 2: take over. This bucket has had its rehearsal. One commit then replaced its aws_s3_bucket block with the
# removed block that the rehearsal printed, deleted from and from_address, and set control.
resource "idp_managed_resource" "this" {
  cluster   = "default/prod"
  kind      = "Bucket.s3.aws.m.upbound.io"
  namespace = "data"
  name      = "reports"
  control   = "update"

  # Changes now go through Crossplane.
  for_provider = yamlencode({ tags = { team = "finance" } })

  # Step 3, in a later apply: managed_by = "gitops"
}

# What referred to aws_s3_bucket.reports.arn refers to this.
output "reports_arn" {
  value = idp_managed_resource.this.attributes.arn
}
