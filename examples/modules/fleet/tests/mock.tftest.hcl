mock_provider "idp" {
  source = "../../mocks"
}

# The mock data gives every registration the same id, so one gets its own here.
override_resource {
  target = module.plane["dev"].idp_argocd_bootstrap.this
  values = { id = "default/dev" }
}

run "each_id_is_under_its_name" {
  variables {
    planes = { dev = {}, prod = {} }
  }
  assert {
    condition     = output.ids == { dev = "default/dev", prod = "default/prod" }
    error_message = "The ids are not those of the planes' registrations."
  }
}
