variable "group" { type = string }

run "applies_before_any_folder_exists" {
  variables {
    name = var.group
  }
  assert {
    condition     = output.name == var.group && idp_argocd_application_set.this.settled
    error_message = "The set was not waited for."
  }
  assert {
    condition     = yamldecode(output.manifest).spec.syncPolicy.preserveResourcesOnDeletion
    error_message = "A folder's removal would delete its objects."
  }
  assert {
    condition     = !try(yamldecode(output.manifest).spec.template.spec.syncPolicy.automated.prune, false)
    error_message = "It prunes by default."
  }
}

run "a_plane_under_another_name_has_one_generator" {
  command = plan
  variables {
    name     = var.group
    path     = "./teams/[a]/"
    clusters = { "shop/prod" = "production" }
  }
  assert {
    condition = [
      for generator in yamldecode(output.manifest).spec.generators :
      join(" ", [for folder in generator.git.directories : "${folder.exclude ? "!" : ""}${folder.path}"])
    ] == ["teams/\\[a]/*/* !teams/\\[a]/shop/prod", "teams/\\[a]/argocd", "teams/\\[a]/shop/prod"]
    error_message = "The generators do not match each folder once."
  }
}

run "a_path_outside_the_repository_is_refused" {
  command = plan
  variables {
    name = var.group
    path = "../clusters"
  }
  expect_failures = [var.path]
}
