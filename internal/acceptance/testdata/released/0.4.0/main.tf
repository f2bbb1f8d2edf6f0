resource "idp_managed_resource" "this" {
  kind         = "Database.sql.GROUP.m.example.com"
  namespace    = "GROUP"
  name         = "orders"
  control      = "update"
  secret_refs  = { password = "database/password" }
  ignore       = ["storage_gb"]
  for_provider = yamlencode({ size = "large" })
}
