locals {
  addons = toset(flatten(var.environments[*].addons))
}

resource "idp_argocd_application_set" "addon" {
  for_each = local.addons
  name     = "${var.group}-${each.key}"

  # A new commit updates the set, so the apply follows its rollout.
  annotations = { "example.com/commit" = var.commit }

  go_template         = true
  go_template_options = ["missingkey=error"]
  generators = yamlencode([{
    merge = {
      mergeKeys = ["server"]
      generators = [
        { clusters = {
          selector = { matchLabels = { group = var.group, "enable_${each.key}" = "true" } }
          values   = { logLevel = "info" }
        } },
        { clusters = {
          selector = { matchLabels = { group = var.group, environment = "dev" } }
          values   = { logLevel = "debug" }
        } },
      ]
    }
  }])

  rolling_sync {
    dynamic "step" {
      for_each = var.environments
      content { selector = "environment=${step.value.name}" }
    }
  }

  template {
    name   = "${each.key}-{{.nameNormalized}}"
    labels = { environment = "{{.metadata.labels.environment}}" }
    source {
      repo_url = var.repo_url
      revision = "main"
      path     = "charts/${each.key}"
      helm {
        # An environment needs a file only where it departs from the chart.
        value_files                = ["/values/${each.key}/{{.metadata.labels.environment}}.yaml"]
        ignore_missing_value_files = true
        values_object = yamlencode({
          cluster  = { domain = "{{.metadata.annotations.domain}}" }
          logLevel = "{{.values.logLevel}}"
        })
      }
    }
    destination {
      server    = "{{.server}}"
      namespace = var.namespace
    }
    sync_options = ["CreateNamespace=true"]
    automated { prune = true }
  }

  # With every cluster registered first, the first rollout goes in order too.
  depends_on = [idp_argocd_bootstrap.this]
}

# The sets follow the branch. This proves that it was at the commit that the pipeline meant.
resource "idp_readiness_gate" "addon" {
  for_each = local.addons

  target {
    ref      = idp_argocd_application_set.addon[each.key].ref
    revision = var.commit
  }
}
