# Managed clusters.
#
#   kubectl patch applicationdefinition kubernetes --type merge --patch-file kubernetes.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Kubernetes", "type": "string", "jsonPath": ".spec.version" },
        { "name": "Host", "type": "string", "jsonPath": ".spec.host", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.version" }]
