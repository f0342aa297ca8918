# Other replicated stores.
#
#   kubectl patch applicationdefinition clickhouse etcd openbao qdrant \
#     --type merge --patch-file stores.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Replicas", "type": "integer", "jsonPath": ".spec.replicas" },
        { "name": "Size", "type": "string", "jsonPath": ".spec.size" },
        { "name": "Class", "type": "string", "jsonPath": ".spec.storageClass", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.storageClass" }]
