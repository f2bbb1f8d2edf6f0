resource "idp_argocd_application_set" "this" {
  name = "bootstrap"

  cluster_generator { selector = "bootstrap.spaces.upbound.io/enabled=true" }
  template {
    name = "bootstrap-{{nameNormalized}}"
    source {
      repo_url = "https://git.example.com/platform.git"
      path     = "bootstrap"
    }
    destination { server = "{{server}}" }
    automated {}
  }
}
