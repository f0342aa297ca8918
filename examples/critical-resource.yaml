# The operator stays until every database has been cleaned up, and its CRD has gone.
# It needs deploy/crds/criticalresources.yaml, and a server that runs with --critical-resources.
apiVersion: protection.cozystack.io/v1alpha1
kind: CriticalResource
metadata:
  name: db-operator
spec:
  resource: { group: apps, resource: deployments, namespace: db-system, name: db-operator }
  deletionBlockers:
    - type: Finalizer
      finalizer: { group: db.example.com, resource: clusters, finalizerName: db.example.com/cleanup }
    - type: SpecificResource
      specificResource:
        { group: apiextensions.k8s.io, resource: customresourcedefinitions, name: clusters.db.example.com }
