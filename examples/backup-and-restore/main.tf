terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }
}

resource "idp_spaces_control_plane" "prod" {
  group = var.group
  name  = "prod"

  # Two running planes with the same managed resources would both act on the cloud.
  crossplane { paused = var.restore_from != null }
}

resource "idp_secret" "bucket" {
  cluster   = "spaces"
  namespace = var.group
  name      = "backup-bucket"
  data_wo   = { credentials = var.bucket_credentials }
}

resource "idp_object" "storage" {
  cluster = "spaces"
  yaml = yamlencode({
    apiVersion = "spaces.upbound.io/v1beta1"
    kind       = "SharedBackupConfig"
    metadata   = { namespace = var.group, name = "default" }
    spec = {
      objectStorage = {
        provider    = "AWS"
        bucket      = var.bucket
        config      = { endpoint = "s3.${var.region}.amazonaws.com", region = var.region }
        credentials = { source = "Secret", secretRef = { name = idp_secret.bucket.name, key = "credentials" } }
      }
    }
  })
}

# Each is created once its phase is Completed.
resource "idp_object" "backup" {
  for_each = var.backups
  cluster  = "spaces"
  yaml = yamlencode({
    apiVersion = "spaces.upbound.io/v1beta1"
    kind       = "Backup"
    metadata   = { namespace = var.group, name = each.key }
    spec = {
      controlPlane = idp_spaces_control_plane.prod.name
      configRef    = { kind = "SharedBackupConfig", name = idp_object.storage.name }
    }
  })
}

resource "idp_spaces_control_plane" "restored" {
  count = var.restore_from == null ? 0 : 1
  group = var.group
  name  = "prod-restored"

  restore_from { name = idp_object.backup[var.restore_from].name }
}
