variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "hub_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Argo CD, with progressive syncs turned on."
  type        = string
}

variable "repo_url" {
  description = "A Git repository whose main branch holds the content of the git folder."
  type        = string
}

variable "commit" {
  description = "The commit at the tip of that branch. The apply ends when every environment runs it."
  type        = string
}

variable "group" {
  description = "An existing Spaces group for the control planes."
  type        = string
  default     = "default"
}

variable "namespace" {
  description = "Where the add-ons run in each cluster."
  type        = string
  default     = "addons"
}

variable "environments" {
  description = "One cluster each, in the order of a rollout."
  type        = list(object({ name = string, domain = string, addons = set(string) }))
  default = [
    { name = "dev", domain = "dev.example.com", addons = ["metrics"] },
    { name = "staging", domain = "staging.example.com", addons = ["dns", "metrics"] },
    { name = "prod", domain = "example.com", addons = ["dns", "metrics"] },
  ]
}

variable "deletion_protection" {
  description = "Apply with false before you destroy."
  type        = bool
  default     = true
}
