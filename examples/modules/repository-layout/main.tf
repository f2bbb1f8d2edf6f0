# Writes manifest outputs into a checkout, in the folders of the app-of-apps pattern. Committing
# them is left to your review process. Use it where Terraform may not push, or where the repository
# has this layout already. To have the provider commit, use its gitops block and gitops-carrier.

terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}

variable "checkout" {
  description = "Path of a checkout of the repository."
  type        = string
}

variable "applications" {
  description = "Manifests of Applications and ApplicationSets by name, for argocd/apps."
  type        = map(string)
  default     = {}
}

variable "control_planes" {
  description = "Manifests of control planes by name, for control-planes."
  type        = map(string)
  default     = {}
}

variable "bootstrap" {
  description = "Manifests of objects for every plane by name, for bootstrap."
  type        = map(string)
  default     = {}
}

locals {
  folders = { "argocd/apps" = var.applications, "control-planes" = var.control_planes, "bootstrap" = var.bootstrap }
  files = merge([
    for folder, manifests in local.folders : { for name, manifest in manifests : "${folder}/${name}.yaml" => manifest }
  ]...)
}

resource "local_file" "manifest" {
  for_each        = local.files
  filename        = "${var.checkout}/${each.key}"
  content         = each.value
  file_permission = "0644"
}

output "files" {
  description = "The paths that were written, inside the checkout."
  value       = keys(local_file.manifest)
}
