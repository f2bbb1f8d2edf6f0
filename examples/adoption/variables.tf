variable "hub_kubeconfig" { type = string }

variable "prefix" {
  description = "What every name starts with."
  type        = string
  default     = "acme"
}

variable "mount_description" {
  type    = string
  default = "Secrets of the shop"
}

variable "token_ttl" {
  description = "How many seconds the shop's tokens last."
  type        = number
  default     = 600
}

variable "managed_by" {
  description = "Who owns the managed resources after step 2: terraform or gitops."
  type        = string
  default     = "terraform"
}

variable "git_url" {
  description = "A repository that has a branch main."
  type        = string
}

variable "git_username" {
  type    = string
  default = null
}

variable "git_password" {
  description = "A password or a token that may push."
  type        = string
  ephemeral   = true
  default     = null
}

variable "git_ca_certificate" {
  description = "The Git server's CA as PEM, if it is not a public one."
  type        = string
  default     = null
}
