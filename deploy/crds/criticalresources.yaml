apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: criticalresources.protection.cozystack.io
spec:
  group: protection.cozystack.io
  scope: Cluster
  names:
    kind: CriticalResource
    listKind: CriticalResourceList
    plural: criticalresources
    singular: criticalresource
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Resource, type: string, jsonPath: .spec.resource.resource }
        - { name: In Namespace, type: string, jsonPath: .spec.resource.namespace }
        - { name: Object, type: string, jsonPath: .spec.resource.name }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: State, type: string, jsonPath: .status.state }
        - { name: Blocked By, type: string, jsonPath: .status.blockedBy }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Keeps an object, and its namespace, from being deleted before the objects that need it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [resource]
              x-kubernetes-validations:
                - rule: >-
                    !has(self.resource.__namespace__) || !has(self.deletionBlockers) ||
                    !self.deletionBlockers.exists(b, has(b.specificResource) && b.specificResource.group == '' &&
                    b.specificResource.resource == 'namespaces' && b.specificResource.name == self.resource.__namespace__)
                  fieldPath: .deletionBlockers
                  reason: FieldValueForbidden
                  message: a deadlock, since the resource's own namespace cannot go before the resource
              properties:
                resource:
                  description: The object to protect.
                  type: object
                  required: [resource, name]
                  properties: &object
                    group: &group
                      description: The API group. Empty for the core group.
                      type: string
                      default: ''
                      maxLength: 253
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$'
                    resource: &resource
                      description: The plural, in lower case, such as deployments.
                      type: string
                      maxLength: 63
                      pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'
                    namespace:
                      description: Left out for a cluster-scoped object.
                      type: string
                      maxLength: 63
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'
                    name:
                      description: The object's name.
                      type: string
                      maxLength: 317
                      # One segment of a URL: no slash or percent sign, and neither "." nor "..".
                      pattern: '^(\.{0,2}[^./%]|\.{3})[^/%]*$'
                  x-kubernetes-validations:
                    - rule: self.group != 'admissionregistration.k8s.io'
                      fieldPath: .group
                      message: no webhook is asked about admission configuration
                deletionBlockers:
                  description: The resource cannot be deleted while any of these stands. It never blocks itself.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [type]
                    properties:
                      type:
                        description: Which of the two other fields is set.
                        type: string
                        enum: [SpecificResource, Finalizer]
                      specificResource:
                        description: Blocks while this object exists.
                        type: object
                        required: [resource, name]
                        properties: *object
                      finalizer:
                        description: Blocks while any object of this resource, in any namespace, carries the finalizer.
                        type: object
                        required: [resource, finalizerName]
                        properties:
                          group: *group
                          resource: *resource
                          finalizerName:
                            description: The finalizer, such as db.example.com/cleanup.
                            type: string
                            minLength: 1
                            maxLength: 317
                    x-kubernetes-validations:
                      - rule: (self.type == 'SpecificResource') == has(self.specificResource)
                        message: specificResource must be set if the type is SpecificResource, and only then
                      - rule: (self.type == 'Finalizer') == has(self.finalizer)
                        message: finalizer must be set if the type is Finalizer, and only then
                released:
                  description: True ends the protection, so that this object can be deleted.
                  type: boolean
                  default: false
            status:
              description: What the server saw a few seconds ago. A delete is always judged afresh.
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                state:
                  description: Blocked, Deletable (no blocker stands), Absent (the resource does not exist) or Released.
                  type: string
                blockers:
                  description: The blockers that stand.
                  type: array
                  x-kubernetes-list-type: atomic
                  items: { type: string }
                blockedBy:
                  description: The first blocker, and how many more there are.
                  type: string
                conditions:
                  description: Ready is true if the spec is valid and the webhook configuration is up to date.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
