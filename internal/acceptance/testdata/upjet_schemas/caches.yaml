# An invented kind, in the shape that Upjet would give example_cache.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.store.schemas.example.com}
spec:
  group: store.schemas.example.com
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!('Update' in self.managementPolicies) || has(self.forProvider.size) || has(self.initProvider) && has(self.initProvider.size)"
                  message: spec.forProvider.size is a required parameter
              properties:
                managementPolicies: {type: array, items: {type: string}}
                initProvider:
                  type: object
                  properties: &changeable
                    size: {type: number}
                    zoneIds: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    tags: {type: object, additionalProperties: {type: string}}
                    backup: {type: object, properties: {keepDays: {type: number}}}
                    rule: {type: array, items: {type: object, properties: {ipv6Only: {type: boolean}}}}
                forProvider:
                  type: object
                  required: [region]
                  properties:
                    <<: *changeable
                    region: {type: string}
                    passwordSecretRef: {type: object, required: [name, key], properties: {name: {type: string}, key: {type: string}}}
            status:
              type: object
              properties:
                atProvider:
                  type: object
                  properties:
                    <<: *changeable
                    id: {type: string}
                    region: {type: string}
                    policy: {type: string}
                    endpoints: {type: array, items: {type: string}}
