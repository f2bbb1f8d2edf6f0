data "idp_spaces_control_planes" "prod" {
  selector = "environment=prod"
}

output "ids" {
  value = data.idp_spaces_control_planes.prod.control_planes[*].id
}
