# A Kubernetes cluster stays while it has node pools.
#
#   kubectl patch applicationdefinition kubernetes-nodes --type merge --patch-file kubernetes-nodes.yaml
metadata:
  annotations:
    apps.cozystack.io/references: |
      [{ "path": "cluster", "kind": "Kubernetes" }]
