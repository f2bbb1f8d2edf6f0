variable "install_yaml" {
  type        = string
  description = "Any number of documents, such as the output of helm template."
}

resource "idp_objects" "this" {
  cluster       = "team-a/prod"
  yaml          = var.install_yaml
  namespace     = "web"
  ignore_fields = ["Deployment.apps/web:/spec/replicas"]
}

output "deployment_uid" {
  value = idp_objects.this.objects["Deployment.apps/web"].uid
}
