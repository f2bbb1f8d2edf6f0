# Subscribes to an operator and uses its custom resource, whose CRD does not exist at plan.

terraform {
  required_providers {
    idp = { source = "idp-bridge/idp" }
  }
}

variable "kubeconfig" { type = string }
variable "namespace" { type = string }

provider "idp" {
  kubernetes { config_path = var.kubeconfig }
}

# Ready when the operator's ClusterServiceVersion has succeeded.
resource "idp_object" "operator" {
  yaml = yamlencode({
    apiVersion = "operators.coreos.com/v1alpha1"
    kind       = "Subscription"
    metadata   = { name = "queues", namespace = var.namespace }
    spec       = { name = "queues", channel = "stable", source = "community", sourceNamespace = "olm" }
  })
}

resource "idp_object" "queue" {
  depends_on = [idp_object.operator]
  yaml = yamlencode({
    apiVersion = "queues.example.com/v1"
    kind       = "Queue"
    metadata   = { name = "orders", namespace = var.namespace }
    spec       = { replicas = 3 }
  })

  # This operator reports a phase and no conditions.
  ready_when  = "self.status.phase == 'Running'"
  failed_when = "self.status.phase == 'Failed'"
  outputs     = { url = "self.status.url" }
}

output "url" {
  value = idp_object.queue.values.url
}
