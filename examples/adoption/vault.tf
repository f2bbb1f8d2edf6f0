# What Terraform runs today.

resource "vault_mount" "secrets" {
  path        = "${var.prefix}-secrets"
  type        = "kv"
  description = var.mount_description
  options     = { version = "1" }
}

resource "vault_policy" "reader" {
  name   = "${var.prefix}-reader"
  policy = "path \"${vault_mount.secrets.path}/*\" { capabilities = [\"read\"] }"
}

resource "vault_identity_group" "team" {
  name     = "${var.prefix}-team"
  policies = [vault_policy.reader.name, "default"]
  metadata = { cost_centre = "shop" }
}

resource "vault_auth_backend" "machines" {
  type = "approle"
  path = "${var.prefix}-machines"
}

resource "vault_approle_auth_backend_role" "shop" {
  backend        = vault_auth_backend.machines.path
  role_name      = "shop"
  token_policies = [vault_policy.reader.name]
  token_ttl      = var.token_ttl
}

# This stands for whatever refers to a resource, and must not be replaced when that moves.
resource "terraform_data" "dependant" {
  triggers_replace = vault_mount.secrets.accessor
}
