mock_provider "idp" {
  source = "../../mocks"
}

variables {
  repo_url = "https://git.example.com/platform.git"
}

run "a_listed_cluster_gets_a_generator" {
  variables {
    clusters = { spaces = "host" }
  }
  assert {
    condition = [
      for generator in yamldecode(idp_argocd_application_set.this.generators) : generator.git.directories[0].path
    ] == ["clusters/*/*", "clusters/argocd", "clusters/spaces"]
    error_message = "The planes, the hub and the listed cluster must each have a generator."
  }
  assert {
    condition     = yamldecode(output.manifest).kind == "ApplicationSet"
    error_message = "The output must be the set's manifest."
  }
}
