variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "group" {
  description = "The group of the control plane."
  type        = string
  default     = "default"
}

variable "notify_url" {
  description = "Where to post the wait's events, if anywhere."
  type        = string
  default     = null
}

variable "notify_token" {
  description = "The bearer token that the receiver asks for, if any."
  type        = string
  default     = null
  sensitive   = true
  ephemeral   = true # Or a saved plan would hold it.
}
