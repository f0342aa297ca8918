# Tenants, each with the namespace that it owns.
#
#   kubectl patch applicationdefinition tenant --type merge --patch-file tenant.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Owns", "type": "string", "jsonPath": ".status.namespace" },
        { "name": "Host", "type": "string", "jsonPath": ".spec.host" },
        { "name": "IPs", "type": "integer", "jsonPath": ".status.externalIPsCount", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".status.namespace" }, { "jsonPath": ".spec.host" }]
