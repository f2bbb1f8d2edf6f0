resource "idp_argocd_settings" "this" {
  tracking_method       = "annotation"
  respect_rbac          = "normal"
  builtin_health_checks = ["control_plane", "crossplane", "application"]
  composite_groups      = ["platform.example.com"]

  # Argo CD 3.2 to 3.4 crashes on the Pods of a control plane.
  resource_exclusion {
    api_groups = [""]
    kinds      = ["Pod"]
    clusters   = ["*/apis/spaces.upbound.io/*"]
  }
}
