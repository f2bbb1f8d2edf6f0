mock_data "idp_preflight" {
  defaults = {
    passed = true
  }
}

mock_data "idp_inventory" {
  defaults = {
    gaps   = {}
    totals = { total = 0, terraform = 0, gitops = 0, both = 0, other = 0, unfinished = 0 }
  }
}
