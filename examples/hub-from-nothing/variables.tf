variable "hub_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that is to run Argo CD."
  type        = string
}

variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "repo_url" {
  description = "A Git repository that needs no credential, and whose main branch holds the content of the git folder."
  type        = string
}

variable "group" {
  description = "The group of the control plane."
  type        = string
  default     = "default"
}

variable "install" {
  description = "Set to true until the first apply has succeeded."
  type        = bool
  default     = false
}
