variable "repo_url" {
  description = "The repo_url of the provider's gitops block. Argo CD has to be able to read it."
  type        = string
}

variable "branch" {
  description = "The branch of the gitops block, never its review_branch."
  type        = string
  default     = "main"
}

variable "path" {
  description = "The path of the gitops block. Keep nothing else there: each folder two levels down is taken for a control plane's."
  type        = string
  default     = "clusters"

  validation {
    condition     = !contains(split("/", var.path), "..")
    error_message = "The path must lie inside the repository, so it cannot have \"..\" in it."
  }
}

variable "clusters" {
  description = <<-EOT
    From the provider's name for a cluster to its name or https URL in Argo CD, such as { spaces = "spaces" }.
    The hub, argocd, needs no entry. Nor does a control plane that is registered as <group>/<plane>.
  EOT
  type        = map(string)
  default     = {}

  validation {
    condition     = alltrue([for cluster, name in var.clusters : can(regex("^[^/]+(/[^/]+)?$", cluster)) && try(length(name), 0) > 0])
    error_message = "Each key must be a cluster's name or <group>/<plane>, and each value its name or URL in Argo CD."
  }
}

variable "name" {
  description = "The ApplicationSet's name, with which those of its Applications start."
  type        = string
  default     = "gitops"

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.name))
    error_message = "The name must have at most 63 lower-case letters, digits and hyphens, and no hyphen at either end."
  }
}

variable "project" {
  description = "The AppProject of the Applications. It has to allow every kind and cluster that is handed over."
  type        = string
  default     = "default"
}

variable "prune" {
  description = "Delete an object when its file is removed from Git. One that was handed over with deletion_protection stays."
  type        = bool
  default     = false
}
