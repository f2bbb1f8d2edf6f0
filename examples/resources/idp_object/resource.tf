resource "idp_spaces_control_plane" "prod" {
  name = "prod"
}

resource "idp_object" "this" {
  cluster = idp_spaces_control_plane.prod.id
  yaml    = <<-YAML
    apiVersion: pkg.crossplane.io/v1
    kind: Provider
    metadata:
      name: provider-aws-s3
    spec:
      package: registry.example.com/provider-aws-s3:v2
  YAML
}

# A destroy is refused while the namespace holds, say, a managed resource. Set delete_contents where it is disposable.
resource "idp_object" "scratch" {
  cluster         = idp_spaces_control_plane.prod.id
  delete_contents = true
  yaml            = yamlencode({ apiVersion = "v1", kind = "Namespace", metadata = { name = "scratch" } })
}

# default_namespace serves YAML that names none. A create gives a missing namespace 30 seconds, or failure_grace, to appear.
# A waiting object takes one of Terraform's ten parallel slots, so refer to the Namespace where you can.
resource "idp_object" "settings" {
  cluster           = idp_spaces_control_plane.prod.id
  default_namespace = idp_object.scratch.name
  yaml              = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "settings" }, data = { region = "eu-west-1" } })
}
