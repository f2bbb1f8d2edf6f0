resource "idp_spaces_control_plane" "prod" {
  group               = var.group
  name                = "prod"
  deletion_protection = false

  # The action waits in its place.
  wait_for = "none"
}

action "idp_wait" "prod" {
  config {
    target {
      ref = idp_spaces_control_plane.prod.ref
    }
    timeouts {
      invoke = "20m"
    }
  }
}

# Whatever needs the control plane depends on this. The ref changes with the plane's spec.
resource "terraform_data" "prod_ready" {
  input = idp_spaces_control_plane.prod.ref

  lifecycle {
    action_trigger {
      events  = [before_create, before_update]
      actions = [action.idp_wait.prod]
    }
  }
}
