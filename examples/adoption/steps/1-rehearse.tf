# Step 1: rehearse. The Vault provider still owns everything, and nothing is written to Vault.
#
#   cp steps/1-rehearse.tf adopted.tf
#   terraform apply
#
# The apply prints a removed block for each resource. Save them as removed.tf for step 2.

resource "idp_managed_resource" "secrets" {
  cluster = "argocd"
  kind    = "Mount.vault.vault.example.com"
  name    = "${var.prefix}-secrets"

  from         = vault_mount.secrets
  from_address = "vault_mount.secrets"
}

resource "idp_managed_resource" "reader" {
  cluster   = "argocd"
  kind      = "Policy.vault.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-reader"

  from         = vault_policy.reader
  from_address = "vault_policy.reader"
}

resource "idp_managed_resource" "team" {
  cluster   = "argocd"
  kind      = "Group.identity.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-team"

  from         = vault_identity_group.team
  from_address = "vault_identity_group.team"
}

resource "idp_managed_resource" "machines" {
  cluster = "argocd"
  kind    = "Backend.auth.vault.example.com"
  name    = "${var.prefix}-machines"

  from         = vault_auth_backend.machines
  from_address = "vault_auth_backend.machines"

  # Only Terraform knows this switch, so Crossplane cannot observe it.
  ignore = ["disable_remount"]
}

resource "idp_managed_resource" "shop" {
  cluster   = "argocd"
  kind      = "AuthBackendRole.approle.vault.m.example.com"
  namespace = "default"
  name      = "${var.prefix}-shop"

  from         = vault_approle_auth_backend_role.shop
  from_address = "vault_approle_auth_backend_role.shop"
}
