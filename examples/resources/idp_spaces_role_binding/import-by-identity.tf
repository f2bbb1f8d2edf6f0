import {
  to       = idp_spaces_role_binding.this
  identity = { group = "team-a", name = "teams" }
}
