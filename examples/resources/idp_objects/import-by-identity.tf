import {
  to       = idp_objects.this
  identity = { cluster = "team-a/prod" }
}
