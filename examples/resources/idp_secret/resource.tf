# What a Crossplane ProviderConfig in the control plane default/prod logs in with.
resource "idp_secret" "this" {
  cluster   = "default/prod"
  namespace = "crossplane-system"
  name      = "aws"

  # A value may also come from an ephemeral variable or resource.
  data_wo = { credentials = file("aws-credentials.ini") }
}
