import {
  to       = idp_spaces_control_plane.prod
  identity = { group = "default", name = "prod" }
}
