# A database before its app.
resource "idp_readiness_gate" "database" {
  target {
    cluster     = "default/prod"
    api_version = "platform.example.com/v1"
    kind        = "Database"
    namespace   = "shop"
    name        = "orders"
    outputs     = { host = "self.status.host" }
  }
  timeouts { create = "30m" }
}

resource "idp_object" "app_settings" {
  yaml = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "orders", namespace = "shop" }
    data       = { host = idp_readiness_gate.database.values.host }
  })
}

# An operator's custom resource that reports a phase and no conditions.
resource "idp_readiness_gate" "queue" {
  target {
    api_version = "queues.example.com/v1"
    kind        = "Queue"
    namespace   = "shop"
    name        = "orders"
    ready_when  = "self.status.phase == 'Running'"
    failed_when = "self.status.phase == 'Failed'"
  }
}

# A canary: 9 of its 10 Pods stay ready for two minutes, on each release.
resource "idp_readiness_gate" "canary" {
  stable_for = "2m"
  triggers   = { release = "v42" }

  target {
    api_version = "v1"
    kind        = "Pod"
    namespace   = "shop"
    selector    = "app=web,release=v42"
    min_ready   = 9
  }
}

# An app of apps at one commit. A pipeline passes in the one that it has pushed, as a variable.
resource "idp_readiness_gate" "deployed" {
  target {
    cluster     = "argocd"
    api_version = "argoproj.io/v1alpha1"
    kind        = "Application"
    namespace   = "argocd"
    name        = "root"
    revision    = "4f2a9c1d07be"
  }
}
