# Kafka's brokers.
#
#   kubectl patch applicationdefinition kafka --type merge --patch-file kafka.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Brokers", "type": "integer", "jsonPath": ".spec.kafka.replicas" },
        { "name": "Size", "type": "string", "jsonPath": ".spec.kafka.size" },
        { "name": "External", "type": "boolean", "jsonPath": ".spec.external", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.external" }]
