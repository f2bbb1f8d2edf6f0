import {
  to       = idp_fleet_cluster.this
  identity = { namespace = "fleet-default", name = "edge" }
}
