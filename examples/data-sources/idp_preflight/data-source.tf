check "preflight" {
  data "idp_preflight" "this" {}

  assert {
    condition     = data.idp_preflight.this.passed
    error_message = join("\n", [for f in data.idp_preflight.this.findings : "${f.severity}: ${f.message} ${f.remedy}"])
  }
}
