# Databases and brokers whose version is chosen. ENGINE is that version, since VERSION is the chart's.
#
#   kubectl patch applicationdefinition postgres mariadb mongodb redis rabbitmq opensearch \
#     --type merge --patch-file databases.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Engine", "type": "string", "jsonPath": ".spec.version" },
        { "name": "Replicas", "type": "integer", "jsonPath": ".spec.replicas" },
        { "name": "Size", "type": "string", "jsonPath": ".spec.size" },
        { "name": "Preset", "type": "string", "jsonPath": ".spec.resourcesPreset", "priority": 1 },
        { "name": "Class", "type": "string", "jsonPath": ".spec.storageClass", "priority": 1 },
        { "name": "External", "type": "boolean", "jsonPath": ".spec.external", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.version" }, { "jsonPath": ".spec.external" }, { "jsonPath": ".spec.storageClass" }]
