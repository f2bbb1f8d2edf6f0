check "planes_are_ready" {
  data "idp_readiness" "planes" {
    target {
      cluster     = "spaces"
      api_version = "spaces.upbound.io/v1beta1"
      kind        = "ControlPlane"
      selector    = "environment=prod"
    }
  }

  assert {
    condition     = data.idp_readiness.planes.ready
    error_message = join("\n", [for o in data.idp_readiness.planes.objects : "${o.name}: ${o.message}" if o.state != "ready"])
  }

  assert {
    condition     = length(data.idp_readiness.planes.unchecked) == 0
    error_message = join("\n", data.idp_readiness.planes.unchecked)
  }
}
