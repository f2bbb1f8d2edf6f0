terraform import idp_fleet_cluster.this fleet-default/edge
