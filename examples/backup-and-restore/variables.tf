variable "spaces_kubeconfig" {
  description = "Path of the kubeconfig for the cluster that runs Spaces."
  type        = string
}

variable "group" {
  description = "A group that exists."
  type        = string
}

variable "bucket" {
  description = "An S3 bucket that exists."
  type        = string
}

variable "region" {
  description = "The bucket's region."
  type        = string
}

variable "bucket_credentials" {
  description = "An AWS credentials file that may read and write the bucket."
  type        = string
  ephemeral   = true
}

variable "backups" {
  description = "Add a name to take a backup."
  type        = set(string)
  default     = []
}

variable "restore_from" {
  description = "One of backups. Setting it pauses prod, and creates prod-restored from that backup."
  type        = string
  default     = null
}
