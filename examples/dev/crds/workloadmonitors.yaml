# A stand-in for Cozystack's CRD. Its status feeds an application's WorkloadsReady condition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadmonitors.cozystack.io
spec:
  group: cozystack.io
  scope: Namespaced
  names:
    kind: WorkloadMonitor
    plural: workloadmonitors
    singular: workloadmonitor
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
