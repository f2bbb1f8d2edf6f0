# "edge" is a cluster block with from_secret.
resource "idp_fleet_cluster" "this" {
  name    = "edge"
  cluster = "edge"
  labels  = { tier = "edge" }
}
