resource "idp_spaces_group" "this" {
  name   = "team-a"
  labels = { team = "a" }
}
