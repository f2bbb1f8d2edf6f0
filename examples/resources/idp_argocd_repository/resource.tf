variable "git_token" {
  type      = string
  ephemeral = true
  default   = "replace-me"
}

resource "idp_argocd_repository" "this" {
  name        = "platform"
  url         = "https://git.example.com/platform.git"
  username    = "git"
  password_wo = var.git_token
}
