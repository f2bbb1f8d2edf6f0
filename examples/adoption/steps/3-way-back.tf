# Step 3: the way back. Take the objects back from Git, and delete them. Under control = "update" that
# leaves the resources in Vault.
#
#   terraform apply -var=managed_by=terraform
#   export TF_VAR_group_id=$(terraform output -raw group_id)
#   rm adopted.tf removed.tf
#   terraform apply
#
# Then import the resources. The only change is that the group loses Crossplane's tags.
#
#   cp steps/3-way-back.tf adopted.tf
#   mv vault.tf.old vault.tf
#   terraform apply

variable "group_id" { type = string }

import {
  to = vault_mount.secrets
  id = "${var.prefix}-secrets"
}

import {
  to = vault_policy.reader
  id = "${var.prefix}-reader"
}

import {
  to = vault_identity_group.team
  id = var.group_id
}

import {
  to = vault_auth_backend.machines
  id = "${var.prefix}-machines"
}

import {
  to = vault_approle_auth_backend_role.shop
  id = "auth/${var.prefix}-machines/role/shop"
}
