# A stand-in for Cozystack's CRD. Each object defines one kind of apps.cozystack.io.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationdefinitions.cozystack.io
spec:
  group: cozystack.io
  scope: Cluster
  names:
    kind: ApplicationDefinition
    plural: applicationdefinitions
    singular: applicationdefinition
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [application, release]
              properties:
                application:
                  type: object
                  required: [kind, plural, singular, openAPISchema]
                  properties:
                    kind: { type: string }
                    plural: { type: string }
                    singular: { type: string }
                    openAPISchema: { type: string }
                release:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [prefix, chartRef]
                  properties:
                    prefix: { type: string, pattern: '^[a-z0-9-]*$' }
                    chartRef: { type: object, x-kubernetes-preserve-unknown-fields: true }
