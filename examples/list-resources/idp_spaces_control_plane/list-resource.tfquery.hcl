# terraform query -generate-config-out=planes.tf
list "idp_spaces_control_plane" "prod" {
  provider = idp
  config {
    selector = "environment=prod"
  }
}
