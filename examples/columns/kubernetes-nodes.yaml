# Worker pools. `--field-selector spec.cluster=NAME` lists those of one cluster.
#
#   kubectl patch applicationdefinition kubernetes-nodes --type merge --patch-file kubernetes-nodes.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Cluster", "type": "string", "jsonPath": ".spec.cluster" },
        { "name": "Min", "type": "integer", "jsonPath": ".spec.minReplicas" },
        { "name": "Max", "type": "integer", "jsonPath": ".spec.maxReplicas" },
        { "name": "Instance", "type": "string", "jsonPath": ".spec.instanceType" },
        { "name": "Talos", "type": "string", "jsonPath": ".spec.talos.version", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.cluster" }, { "jsonPath": ".spec.talos.version" }]
