resource "idp_spaces_control_plane" "prod" {
  group  = "default"
  name   = "prod"
  labels = { environment = "prod" }

  crossplane {
    channel = "None"
    version = "2.1.7-up.2"
  }
}
