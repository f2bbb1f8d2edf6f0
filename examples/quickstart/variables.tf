variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "hub_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Argo CD."
  type        = string
}

variable "repo_url" {
  description = "A Git repository whose main branch holds the content of the git folder."
  type        = string
}

variable "deletion_protection" {
  description = "Apply with false before you destroy."
  type        = bool
  default     = true
}
