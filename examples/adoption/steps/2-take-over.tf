# Step 2: take over. Without the removed blocks from step 1, this would destroy the resources.
#
#   cp steps/2-take-over.tf adopted.tf
#   mv vault.tf vault.tf.old
#   terraform apply
#
# Then change something through Crossplane, and hand everything to Git:
#
#   export TF_VAR_mount_description="Changed through Crossplane" TF_VAR_token_ttl=900
#   terraform apply
#   terraform apply -var=managed_by=gitops

resource "idp_managed_resource" "secrets" {
  cluster = "argocd"
  kind    = "Mount.vault.vault.example.com"
  name    = "${var.prefix}-secrets"

  control      = "update"
  managed_by   = var.managed_by
  for_provider = yamlencode({ description = var.mount_description })
}

resource "idp_managed_resource" "reader" {
  cluster   = "argocd"
  kind      = "Policy.vault.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-reader"

  control    = "update"
  managed_by = var.managed_by
}

resource "idp_managed_resource" "team" {
  cluster   = "argocd"
  kind      = "Group.identity.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-team"

  control    = "update"
  managed_by = var.managed_by
}

resource "idp_managed_resource" "machines" {
  cluster = "argocd"
  kind    = "Backend.auth.vault.example.com"
  name    = "${var.prefix}-machines"

  control    = "update"
  managed_by = var.managed_by
  ignore     = ["disable_remount"]
}

resource "idp_managed_resource" "shop" {
  cluster   = "argocd"
  kind      = "AuthBackendRole.approle.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-shop"

  control      = "update"
  managed_by   = var.managed_by
  for_provider = yamlencode({ tokenTtl = var.token_ttl })
}

resource "terraform_data" "dependant" {
  triggers_replace = idp_managed_resource.secrets.attributes.accessor
}

output "group_id" {
  value = idp_managed_resource.team.attributes.id
}
