terraform {
  required_version = ">= 1.14"
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

provider "idp" {
  spaces {
    kubernetes { config_path = var.spaces_kubeconfig }
  }

  dynamic "notify" {
    for_each = var.notify_url == null ? [] : [var.notify_url]
    content {
      url   = notify.value
      token = var.notify_token
    }
  }
}
