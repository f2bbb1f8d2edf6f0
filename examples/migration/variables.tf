variable "spaces_kubeconfig" { type = string }
variable "hub_kubeconfig" { type = string }

variable "repo_url" {
  description = "A repository whose branch main has the folders bootstrap and shop, as in the folder git."
  type        = string
}

variable "prefix" {
  description = "What the names of the three groups, and of the carrier, start with."
  type        = string
  default     = "acme"
}

variable "handed_over" {
  description = "The environments that Git owns."
  type        = set(string)
  default     = []
}

variable "review_branch" {
  description = "Where to push if main is protected."
  type        = string
  default     = null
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
