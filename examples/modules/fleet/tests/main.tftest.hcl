variables {
  repo_url            = null
  deletion_protection = false
}

run "each_plane_is_registered" {
  variables {
    planes = { a = {}, b = { labels = { tier = "gold" } } }
  }
  assert {
    condition     = endswith(output.ids.a, "/a") && yamldecode(output.manifests.b).metadata.labels.tier == "gold"
    error_message = "The planes do not have their own names and labels."
  }
}

run "one_can_be_dropped" {
  variables {
    planes = { a = {} }
  }
  assert {
    condition     = keys(output.ids) == ["a"]
    error_message = "Only plane a should be left."
  }
}
