# bootstrap-default-my-plane
output "application" {
  value = "bootstrap-${provider::idp::normalize_name("default/My_Plane")}"
}
