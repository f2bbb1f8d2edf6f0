# The stand-in's ControlPlane schema, written from Upbound's public description of Spaces 1.17.
# IDP_SPACES_CRD replaces it with another file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controlplanes.spaces.upbound.io
spec:
  group: spaces.upbound.io
  scope: Namespaced
  names: {kind: ControlPlane, plural: controlplanes, shortNames: [ctp, ctps]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Crossplane, type: string, jsonPath: .spec.crossplane.version}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: size(self.metadata.name) < 64, message: the name has more than 63 characters}
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [crossplane]
              x-kubernetes-validations:
                - {rule: has(self.restore) == has(oldSelf.restore), message: restore is fixed at creation}
                - {rule: has(self.hostNamespace) == has(oldSelf.hostNamespace), message: hostNamespace is fixed at creation}
              properties:
                class: {type: string}
                crossplane:
                  type: object
                  x-kubernetes-validations:
                    - {rule: "has(self.version) || self.autoUpgrade.channel != 'None'", message: channel None needs a version}
                  properties:
                    version: {type: string, pattern: "^[^v]"}
                    state: {type: string, default: Running, enum: [Running, Paused]}
                    autoUpgrade:
                      type: object
                      default: {}
                      properties:
                        channel: {type: string, default: Stable, enum: [None, Patch, Stable, Rapid]}
                writeConnectionSecretToRef:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    namespace: {type: string}
                restore:
                  type: object
                  required: [source]
                  x-kubernetes-validations:
                    - {rule: "!has(oldSelf.finishedAt) || has(self.finishedAt) && self.finishedAt == oldSelf.finishedAt", message: finishedAt is fixed once set}
                  properties:
                    finishedAt: {type: string, format: date-time}
                    source:
                      type: object
                      required: [kind, name]
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                        - {rule: self == oldSelf, message: the source is fixed at creation}
                      properties:
                        apiGroup: {type: string, enum: [spaces.upbound.io]}
                        kind: {type: string, enum: [Backup, BackupSchedule]}
                        name: {type: string}
                hostNamespace:
                  type: object
                  required: [name]
                  properties:
                    deletionPolicy: {type: string, default: Delete, enum: [Delete, Orphan]}
                    name:
                      type: string
                      maxLength: 63
                      x-kubernetes-validations:
                        - {rule: self == oldSelf, message: the name is fixed at creation}
