action "idp_argocd_sync" "web" {
  config {
    application = "web"
  }
}

resource "terraform_data" "release" {
  input = "v42"
  lifecycle {
    action_trigger {
      events  = [after_create, after_update]
      actions = [action.idp_argocd_sync.web]
    }
  }
}
