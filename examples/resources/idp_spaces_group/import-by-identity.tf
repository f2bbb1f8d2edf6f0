import {
  to       = idp_spaces_group.this
  identity = { name = "team-a" }
}
