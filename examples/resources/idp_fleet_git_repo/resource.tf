resource "idp_fleet_git_repo" "this" {
  name     = "apps"
  repo_url = "https://git.example.com/apps.git"
  branch   = "main"
  paths    = ["edge"]

  target { cluster_selector = "tier=edge" }
  correct_drift {}
}

variable "token" {
  type      = string
  ephemeral = true
}

# A private repository whose folders name private charts.
resource "idp_fleet_git_repo" "private" {
  name                = "payments"
  repo_url            = "https://git.example.com/payments.git"
  branch              = "main"
  helm_repo_url_regex = "^https://charts\\.example\\.com(/|$)"
  extra               = yamlencode({ webhookSecret = "payments-webhook" })

  target { cluster_selector = "tier=edge" }

  credentials {
    username    = "fleet"
    password_wo = var.token
  }

  helm_credentials {
    username    = "fleet"
    password_wo = var.token
  }
}
