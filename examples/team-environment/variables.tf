variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "hub_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Argo CD."
  type        = string
}

variable "repo_url" {
  description = "A Git repository with a folder bootstrap on its branch main."
  type        = string
}

variable "team" {
  description = "The name of the team's group, its AppProject, and its namespace in the control plane."
  type        = string
  default     = "payments"
}

variable "cloud_credentials" {
  description = "The content of the Secret. Being ephemeral, it stays out of a saved plan too."
  type        = string
  ephemeral   = true
}

variable "crossplane_version" {
  description = "Raise it by one minor version at a time."
  type        = string
  default     = "2.1.7-up.2"
}

variable "commit" {
  description = "The commit of main to wait for. By default any will do."
  type        = string
  default     = null
}

variable "deletion_protection" {
  description = "Apply with false before you destroy."
  type        = bool
  default     = true
}
