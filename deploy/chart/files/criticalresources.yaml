# Written by "npm run generate" from deploy/crds/criticalresources.yaml. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: criticalresources.protection.cozystack.io
spec:
  group: protection.cozystack.io
  names:
    kind: CriticalResource
    listKind: CriticalResourceList
    plural: criticalresources
    singular: criticalresource
  scope: Cluster
  versions:
    - additionalPrinterColumns:
        - jsonPath: .spec.resource.resource
          name: Resource
          type: string
        - jsonPath: .spec.resource.namespace
          name: In Namespace
          type: string
        - jsonPath: .spec.resource.name
          name: Object
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .status.state
          name: State
          type: string
        - jsonPath: .status.blockedBy
          name: Blocked By
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Keeps an object, and its namespace, from being deleted before the objects that need it.
          properties:
            spec:
              properties:
                deletionBlockers:
                  description: The resource cannot be deleted while any of these stands. It never blocks itself.
                  items:
                    properties:
                      finalizer:
                        description: Blocks while any object of this resource, in any namespace, carries the finalizer.
                        properties:
                          finalizerName:
                            description: The finalizer, such as db.example.com/cleanup.
                            maxLength: 317
                            minLength: 1
                            type: string
                          group:
                            default: ''
                            description: The API group. Empty for the core group.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          resource:
                            description: The plural, in lower case, such as deployments.
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                          - resource
                          - finalizerName
                        type: object
                      specificResource:
                        description: Blocks while this object exists.
                        properties:
                          group:
                            default: ''
                            description: The API group. Empty for the core group.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 317
                            pattern: ^(\.{0,2}[^./%]|\.{3})[^/%]*$
                            type: string
                          namespace:
                            description: Left out for a cluster-scoped object.
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                            type: string
                          resource:
                            description: The plural, in lower case, such as deployments.
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                          - resource
                          - name
                        type: object
                      type:
                        description: Which of the two other fields is set.
                        enum:
                          - SpecificResource
                          - Finalizer
                        type: string
                    required:
                      - type
                    type: object
                    x-kubernetes-validations:
                      - message: specificResource must be set if the type is SpecificResource, and only then
                        rule: (self.type == 'SpecificResource') == has(self.specificResource)
                      - message: finalizer must be set if the type is Finalizer, and only then
                        rule: (self.type == 'Finalizer') == has(self.finalizer)
                  maxItems: 100
                  type: array
                  x-kubernetes-list-type: atomic
                released:
                  default: false
                  description: True ends the protection, so that this object can be deleted.
                  type: boolean
                resource:
                  description: The object to protect.
                  properties:
                    group:
                      default: ''
                      description: The API group. Empty for the core group.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 317
                      pattern: ^(\.{0,2}[^./%]|\.{3})[^/%]*$
                      type: string
                    namespace:
                      description: Left out for a cluster-scoped object.
                      maxLength: 63
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      type: string
                    resource:
                      description: The plural, in lower case, such as deployments.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                    - resource
                    - name
                  type: object
                  x-kubernetes-validations:
                    - fieldPath: .group
                      message: no webhook is asked about admission configuration
                      rule: self.group != 'admissionregistration.k8s.io'
              required:
                - resource
              type: object
              x-kubernetes-validations:
                - fieldPath: .deletionBlockers
                  message: a deadlock, since the resource's own namespace cannot go before the resource
                  reason: FieldValueForbidden
                  rule: "!has(self.resource.__namespace__) || !has(self.deletionBlockers) || !self.deletionBlockers.exists(b, has(b.specificResource) && b.specificResource.group == '' && b.specificResource.resource == 'namespaces' && b.specificResource.name == self.resource.__namespace__)"
            status:
              description: What the server saw a few seconds ago. A delete is always judged afresh.
              properties:
                blockedBy:
                  description: The first blocker, and how many more there are.
                  type: string
                blockers:
                  description: The blockers that stand.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                conditions:
                  description: Ready is true if the spec is valid and the webhook configuration is up to date.
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        format: int64
                        type: integer
                      reason:
                        type: string
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  format: int64
                  type: integer
                state:
                  description: Blocked, Deletable (no blocker stands), Absent (the resource does not exist) or Released.
                  type: string
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
