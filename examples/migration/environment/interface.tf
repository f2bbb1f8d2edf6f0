terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "name" { type = string }
variable "repo_url" { type = string }
variable "managed_by" { type = string }

variable "group" {
  description = "The name of the environment's group, and of its namespace inside the plane."
  type        = string
}
