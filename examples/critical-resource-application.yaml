# A database, and its HelmRelease, stay for as long as the shop that runs in another namespace.
apiVersion: protection.cozystack.io/v1alpha1
kind: CriticalResource
metadata:
  name: shop-database
spec:
  resource: { group: apps.cozystack.io, resource: postgreses, namespace: tenant-data, name: shop }
  deletionBlockers:
    - type: SpecificResource
      specificResource: { group: apps, resource: deployments, namespace: tenant-web, name: shop }
