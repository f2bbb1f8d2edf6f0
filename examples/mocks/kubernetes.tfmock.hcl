mock_resource "idp_object" {
  defaults = {
    managed_by          = "terraform"
    wait_for            = "ready"
    cluster             = "kubernetes"
    deletion_protection = false

    id                 = "kubernetes,v1,ConfigMap,web,settings"
    uid                = "92bdb98e-97ed-4981-988d-f12289b3a309"
    api_version        = "v1"
    kind               = "ConfigMap"
    namespace          = "web"
    name               = "settings"
    values             = {}
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "kubernetes"
      api_version  = "v1"
      kind         = "ConfigMap"
      namespace    = "web"
      name         = "settings"
      uid          = "92bdb98e-97ed-4981-988d-f12289b3a309"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: web
      data:
        region: eu-west-1
    YAML
  }
}

mock_resource "idp_objects" {
  defaults = {
    managed_by          = "terraform"
    wait_for            = "ready"
    cluster             = "kubernetes"
    deletion_protection = false

    id                  = "kubernetes"
    holder              = "x7k2m9qv4t"
    moved_away          = []
    settled             = true
    sensitive_manifests = null

    objects = {
      "ConfigMap/web/settings" = {
        cluster      = "kubernetes"
        api_version  = "v1"
        kind         = "ConfigMap"
        namespace    = "web"
        name         = "settings"
        uid          = "4502df36-d355-4d53-85ab-861586d827ec"
        spec_version = 0
      }
    }
    manifests = {
      "ConfigMap/web/settings" = <<-YAML
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          namespace: web
        data:
          region: eu-west-1
      YAML
    }
  }
}

mock_resource "idp_secret" {
  defaults = {
    managed_by       = "terraform"
    wait_for         = "ready"
    cluster          = "kubernetes"
    type             = "Opaque"
    create_namespace = false

    id                 = "kubernetes,web,credentials"
    uid                = "9161915e-7a37-4571-8805-085d1d658320"
    write_id           = "8d460a37-4d9d-48f8-b56f-4983999505b9"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "kubernetes"
      api_version  = "v1"
      kind         = "Secret"
      namespace    = "web"
      name         = "credentials"
      uid          = "9161915e-7a37-4571-8805-085d1d658320"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: v1
      kind: Secret
      metadata:
        name: credentials
        namespace: web
      type: Opaque
    YAML
  }
}

mock_resource "idp_secret_sync" {
  defaults = {
    managed_by       = "terraform"
    wait_for         = "ready"
    cluster          = "kubernetes"
    type             = "Opaque"
    create_namespace = false
    source           = { cluster = "kubernetes" }

    id                 = "kubernetes,web,database"
    uid                = "cb14a2ff-a190-4d8a-8b49-4c35af164bb5"
    write_id           = "7efc0606-252b-4a45-8031-97f9ec46ac5c"
    settled            = true
    tracked_by         = null
    inherited_from     = null
    sensitive_manifest = null

    ref = {
      cluster      = "kubernetes"
      api_version  = "v1"
      kind         = "Secret"
      namespace    = "web"
      name         = "database"
      uid          = "cb14a2ff-a190-4d8a-8b49-4c35af164bb5"
      spec_version = 0
    }
    manifest = <<-YAML
      apiVersion: v1
      kind: Secret
      metadata:
        name: database
        namespace: web
      type: Opaque
    YAML
  }
}

mock_resource "idp_readiness_gate" {
  defaults = {
    id     = "a5b20fb2-34f3-41cf-b099-f08b2906e32c"
    values = {}
  }
}

mock_data "idp_readiness" {
  defaults = {
    ready     = true
    unchecked = []
    values    = {}
  }
}
