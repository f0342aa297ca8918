# A stand-in for Cozystack's CRD. Each object is shown as a Tap.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packagesources.cozystack.io
spec:
  group: cozystack.io
  scope: Cluster
  names:
    kind: PackageSource
    plural: packagesources
    singular: packagesource
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
