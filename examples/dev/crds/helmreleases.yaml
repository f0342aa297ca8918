# A stand-in for Flux's CRD: it stores any spec and any status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmreleases.helm.toolkit.fluxcd.io
spec:
  group: helm.toolkit.fluxcd.io
  scope: Namespaced
  names:
    kind: HelmRelease
    plural: helmreleases
    singular: helmrelease
    shortNames: [hr]
  versions:
    - name: v2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              # As with Flux, a release that nothing has reconciled yet says so.
              default: { observedGeneration: -1 }
