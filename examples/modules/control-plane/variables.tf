variable "name" { type = string }

variable "labels" {
  type    = map(string)
  default = {}
}

variable "managed_by" {
  type    = string
  default = "terraform"
}

variable "group" {
  type    = string
  default = "default"
}

variable "repo_url" {
  description = "A repository with a folder bootstrap. Leave it out where an ApplicationSet does that job."
  type        = string
  default     = null
}

variable "deletion_protection" {
  type    = bool
  default = true
}
