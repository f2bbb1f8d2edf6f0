variables {
  name                = "one"
  deletion_protection = false
}

run "manifest_is_known_at_plan" {
  command = plan
  assert {
    condition     = yamldecode(output.manifest).metadata.name == "one"
    error_message = "The manifest does not name the plane."
  }
}

run "plane_is_bootstrapped" {
  assert {
    condition     = one(output.applications) == "${replace(output.id, "/", "-")}-bootstrap"
    error_message = "The bootstrap Application was not waited for."
  }
}
