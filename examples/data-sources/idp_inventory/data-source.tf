data "idp_inventory" "platform" {}

locals {
  inventory = data.idp_inventory.platform
}

output "progress" {
  value = <<-EOT
    In Git: ${local.inventory.totals.gitops} of ${local.inventory.totals.total}
    Still in Terraform:
    %{for owner, totals in local.inventory.totals_by_owner~}
      ${coalesce(owner, "(no owner)")}: ${totals.total}
    %{endfor~}
    Needs attention:
    %{for o in [for o in local.inventory.objects : o if o.managed_by == "both"]~}
      ${o.kind} ${o.id} is in Terraform, and ${o.tracked_by} applies it too
    %{endfor~}
    %{for o in [for o in local.inventory.objects : o if o.unfinished]~}
      ${o.kind} ${o.id} has an unfinished ${o.unfinished_write} by ${coalesce(o.owner, "(no owner)")}
    %{endfor~}
  EOT
}
