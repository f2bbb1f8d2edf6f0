mock_provider "idp" {
  source = "../../mocks"
}

variables {
  name     = "prod"
  repo_url = "https://git.example.com/platform.git"
}

run "the_plane_is_protected_and_registered" {
  variables {
    labels = { tier = "gold" }
  }
  assert {
    condition     = idp_spaces_control_plane.this.deletion_protection
    error_message = "A plane must be protected unless the caller says otherwise."
  }
  assert {
    condition     = idp_argocd_bootstrap.this.cluster == "default/prod"
    error_message = "The registration must use the plane's id."
  }
  assert {
    condition     = idp_argocd_bootstrap.this.labels.tier == "gold"
    error_message = "ApplicationSets select on the registration's labels, so it needs the plane's."
  }
  assert {
    condition     = yamldecode(output.manifest).kind == "ControlPlane"
    error_message = "The output must be the plane's manifest."
  }
}

run "no_repository_means_no_application" {
  command = plan
  variables {
    repo_url = null
  }
  assert {
    condition     = idp_argocd_bootstrap.this.application == null
    error_message = "Without repo_url, the registration must come alone."
  }
}
