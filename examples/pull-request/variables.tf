variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "hub_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Argo CD."
  type        = string
}

variable "repo_url" {
  description = "A Git repository with a folder bootstrap."
  type        = string
}

variable "pull_request" {
  description = "The pull request's number."
  type        = number
}

variable "commit" {
  description = "The full SHA of its newest commit."
  type        = string
}

variable "group" {
  description = "A group that exists already, and that all pull requests share."
  type        = string
  default     = "default"
}
