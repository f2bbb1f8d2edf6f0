terraform import idp_fleet_git_repo.this fleet-default/apps
