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

# Whatever needs the control plane depends on this gate.
resource "idp_readiness_gate" "prod" {
  target {
    ref = idp_spaces_control_plane.prod.ref
  }

  lifecycle {
    action_trigger {
      events  = [before_create]
      actions = [action.idp_wait.prod]
    }
  }
}
