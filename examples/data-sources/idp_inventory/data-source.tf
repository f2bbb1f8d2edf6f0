data "idp_inventory" "platform" {}

locals {
  inventory = data.idp_inventory.platform
}

output "progress" {
  value = join("\n", flatten([
    "In Git: ${local.inventory.totals.gitops} of ${local.inventory.totals.total}",
    "Still in Terraform:",
    [for owner, totals in local.inventory.totals_by_owner : "  ${coalesce(owner, "(no owner)")}: ${totals.total}"],
    "Needs attention:",
    [for o in local.inventory.objects :
      "  ${o.kind} ${o.id} is in Terraform, and ${o.tracked_by} applies it too" if o.managed_by == "both"
    ],
    [for o in local.inventory.objects :
      "  ${o.kind} ${o.id} has an unfinished ${o.unfinished_write} by ${coalesce(o.owner, "(no owner)")}" if o.unfinished
    ],
  ]))
}
