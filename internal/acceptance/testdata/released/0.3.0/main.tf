resource "idp_spaces_role_binding" "this" {
  group  = "GROUP"
  name   = "teams"
  labels = { a = "1" }
  teams = {
    "5f0c1a52-7d3e-4b6a-9c11-2e8a4d7b9f30" = "admin"
    "c27be904-61f8-4d05-8a3b-70d95e1c46aa" = "viewer"
  }
}

resource "idp_object" "protected" {
  yaml                = "{apiVersion: v1, kind: ConfigMap, metadata: {name: protected, namespace: GROUP}, data: {a: b}}"
  deletion_protection = true
}
