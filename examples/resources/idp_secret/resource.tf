variable "aws_credentials" {
  type      = string
  ephemeral = true
}

# What a Crossplane ProviderConfig in the control plane default/prod logs in with.
resource "idp_secret" "this" {
  cluster   = "default/prod"
  namespace = "crossplane-system"
  name      = "aws"
  data_wo   = { credentials = var.aws_credentials }
}
