package main

// The configurations that the benchmark runs.
const (
	idpPlanes = `terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}
provider "idp" {
  spaces {
    kubernetes { config_path = "host.kubeconfig" }
  }
  argocd {
    kubernetes { config_path = "hub.kubeconfig" }
  }
}
resource "idp_spaces_control_plane" "this" {
  count               = COUNT
  group               = "GROUP"
  name                = "p${count.index}"
  labels              = { bench = "true" }
  deletion_protection = false
  wait_for            = "%s"
}
`
	// The sandbox runs no Pods, so nothing is waited for.
	manyObjects = `terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}
provider "idp" {
  kubernetes { config_path = "hub.kubeconfig" }
}
locals {
  kinds = [
    { apiVersion = "v1", kind = "ConfigMap", data = { settings = "a = 1" } },
    { apiVersion = "v1", kind = "Service", spec = { selector = { app = "web" }, ports = [{ name = "http", port = 80 }] } },
    { apiVersion = "apps/v1", kind = "Deployment", spec = {
      selector = { matchLabels = { app = "web" } }
      template = { metadata = { labels = { app = "web" } }, spec = { containers = [{ name = "web", image = "web:1" }] } }
    } },
  ]
}
resource "idp_objects" "this" {
  namespace = "default"
  wait_for  = "none"
  yaml      = join("---\n", [for i in range(COUNT) : yamlencode(merge(local.kinds[i % 3], { metadata = { name = "o${i}" } }))])
}
`
	selectorGate = `resource "idp_readiness_gate" "all" {
  depends_on = [idp_spaces_control_plane.this]
  target {
    cluster     = "spaces"
    api_version = "spaces.upbound.io/v1beta1"
    kind        = "ControlPlane"
    namespace   = "GROUP"
    selector    = "bench"
    min_ready   = COUNT
  }
}`
	registrations = `resource "idp_argocd_bootstrap" "this" {
  count   = COUNT
  cluster = idp_spaces_control_plane.this[count.index].id
}`
	peerPlanes = `provider "kubernetes" { config_path = "host.kubeconfig" }
resource "kubernetes_manifest" "this" {
  count = COUNT
  manifest = {
    apiVersion = "spaces.upbound.io/v1beta1"
    kind       = "ControlPlane"
    metadata   = { name = "p${count.index}", namespace = "GROUP", labels = { bench = "true" } }
    spec       = { crossplane = {}, writeConnectionSecretToRef = { name = "kubeconfig-p${count.index}" } }
  }
  computed_fields = ["metadata.labels", "metadata.annotations", "spec.class", "spec.crossplane"]
  wait {
    condition {
      type   = "Ready"
      status = "True"
    }
  }
}`
	floorPlanes = `terraform {
  required_providers {
    floor = { source = "idp-bridge/floor" }
  }
}
resource "floor_nothing" "this" {
  count = COUNT
  name  = "p${count.index}"
}
`
	floorRegistrations = `resource "floor_nothing" "next" {
  count = COUNT
  name  = floor_nothing.this[count.index].name
}`
)
