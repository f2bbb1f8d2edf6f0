terraform import idp_spaces_role_binding.this team-a/teams
