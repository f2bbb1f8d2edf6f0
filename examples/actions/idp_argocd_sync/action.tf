action "idp_argocd_sync" "web" {
  config {
    application = "web"
  }
}

# The sync comes before the write, so that the next apply tries again if it fails.
resource "terraform_data" "release" {
  input = "v42"
  lifecycle {
    action_trigger {
      events  = [before_create, before_update]
      actions = [action.idp_argocd_sync.web]
    }
  }
}
