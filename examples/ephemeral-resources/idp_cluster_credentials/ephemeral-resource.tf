resource "idp_spaces_control_plane" "prod" {
  name = "prod"
}

# Pass host, cluster_ca_certificate and token to the arguments of the same names
# in a kubernetes or helm provider block.
ephemeral "idp_cluster_credentials" "prod" {
  cluster = idp_spaces_control_plane.prod.id
}
