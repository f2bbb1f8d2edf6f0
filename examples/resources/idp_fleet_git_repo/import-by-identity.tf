import {
  to       = idp_fleet_git_repo.this
  identity = { namespace = "fleet-default", name = "apps" }
}
