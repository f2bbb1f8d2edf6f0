terraform import idp_spaces_group.this team-a
