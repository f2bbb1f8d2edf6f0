# The one-time set-up for the provider's gitops block: an ApplicationSet that syncs each folder
# <path>/<cluster> to its cluster. A folder gets its Application when the first hand-over makes it.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

locals {
  clusters = merge({ argocd = "https://kubernetes.default.svc" }, var.clusters)

  # Argo CD reads a generator's paths as globs, and the template and the values as Go templates.
  glob_special   = "/[*?\\[\\\\]/"
  literal_braces = "{{\"{{\"}}"

  root    = replace(join("", [for part in split("/", var.path) : "${part}/" if !contains(["", "."], part)]), local.glob_special, "\\$0")
  folders = { for cluster in keys(local.clusters) : cluster => "${local.root}${replace(cluster, local.glob_special, "\\$0")}" }

  # A plane's folder is <group>/<plane>, which is also the name that idp_argocd_bootstrap gives it.
  plane_id = "{{base (dir .path.path)}}/{{.path.basename}}"
  planes = {
    directories = concat(
      [{ path = "${local.root}*/*", exclude = false }],
      [for cluster, folder in local.folders : { path = folder, exclude = true } if strcontains(cluster, "/")],
    )
    values = { cluster = local.plane_id, destination = local.plane_id }
  }
  listed = [for cluster, destination in local.clusters : {
    directories = [{ path = local.folders[cluster], exclude = false }]
    values = {
      cluster     = replace(cluster, "{{", local.literal_braces)
      destination = replace(destination, "{{", local.literal_braces)
    }
  }]

  # The digest tells a-b/c from a/b-c, and long names from each other. With it a name has at most 63 characters.
  readable_name = "{{regexReplaceAll `[^a-z0-9]+` (lower (print `${var.name}-` .values.cluster)) `-` | trunc 52 | trimSuffix `-`}}"
  digest        = "{{print `${var.name}/` .values.cluster | sha256sum | trunc 10}}"
}

resource "idp_argocd_application_set" "this" {
  name                = var.name
  go_template         = true
  go_template_options = ["missingkey=error"]

  # An Application goes with its folder, and must not take a control plane along.
  preserve_resources_on_deletion = true

  generators = yamlencode([
    for generator in concat([local.planes], local.listed) : { git = merge(generator, { repoURL = var.repo_url, revision = var.branch }) }
  ])

  template {
    name    = "${local.readable_name}-${local.digest}"
    project = replace(var.project, "{{", local.literal_braces)

    # It must not recurse: the planes of a group named spaces have their folders inside that of the Spaces cluster.
    source {
      repo_url = replace(var.repo_url, "{{", local.literal_braces)
      revision = replace(var.branch, "{{", local.literal_braces)
      path     = "{{.path.path}}"
    }
    automated {
      self_heal   = true
      allow_empty = true
      prune       = var.prune
    }

    # A destination block takes only one of the two, and here each Application leaves another one empty.
    extra = yamlencode({
      destination = {
        server = "{{if hasPrefix `https://` .values.destination}}{{.values.destination}}{{end}}"
        name   = "{{if not (hasPrefix `https://` .values.destination)}}{{.values.destination}}{{end}}"
      }
    })
  }
}

output "name" {
  description = "The ApplicationSet's name, known once it exists."
  value       = idp_argocd_application_set.this.id
}

output "manifest" {
  description = "The ApplicationSet as YAML."
  value       = idp_argocd_application_set.this.manifest
}
