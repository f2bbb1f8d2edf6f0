# The parts of Spaces' backup kinds that the stand-in needs, written from Upbound's API reference.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sharedbackupconfigs.spaces.upbound.io}
spec:
  group: spaces.upbound.io
  scope: Namespaced
  names: {kind: SharedBackupConfig, plural: sharedbackupconfigs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [objectStorage]
              properties:
                objectStorage:
                  type: object
                  required: [provider, bucket, credentials]
                  properties:
                    provider: {type: string, enum: [AWS, Azure, GCP]}
                    bucket: {type: string, minLength: 1}
                    prefix: {type: string}
                    config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    credentials:
                      type: object
                      required: [source]
                      properties:
                        source: {type: string, enum: [Secret, InjectedIdentity]}
                        secretRef: {type: object, required: [name, key], properties: {name: {type: string}, key: {type: string}}}
    - {name: v1beta1, served: true, storage: false, schema: *schema}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.spaces.upbound.io}
spec:
  group: spaces.upbound.io
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [controlPlane, configRef]
              properties:
                controlPlane: {type: string, minLength: 1, x-kubernetes-validations: &fixed [{rule: self == oldSelf, message: is immutable}]}
                configRef:
                  type: object
                  required: [kind, name]
                  x-kubernetes-validations: *fixed
                  properties: {apiGroup: {type: string}, kind: {type: string, enum: [SharedBackupConfig]}, name: {type: string, minLength: 1}}
                deletionPolicy: {type: string, enum: [Orphan, Delete], default: Orphan}
                ttl: {type: string}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Pending, InProgress, Failed, Completed, Deleted], default: Pending}
                retries: {type: integer}
                conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - {name: v1beta1, served: true, storage: false, subresources: {status: {}}, schema: *schema}
