variable "spaces_kubeconfig" { type = string }
variable "hub_kubeconfig" { type = string }
variable "repo_url" { type = string }

variable "group" {
  type    = string
  default = "default"
}

variable "handed_over" {
  description = "The planes that Git owns."
  type        = set(string)
  default     = []
}
