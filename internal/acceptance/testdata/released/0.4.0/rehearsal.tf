resource "idp_managed_resource" "this" {
  kind        = "Database.sql.GROUP.m.example.com"
  namespace   = "GROUP"
  name        = "orders"
  secret_refs = { password = "database/password" }
  from = {
    id         = "db-1"
    region     = "north-1"
    engine     = "pg"
    size       = "small"
    storage_gb = 20
    port       = 5432
    password   = file("password")
  }
}
