# Virtual machines.
#
#   kubectl patch applicationdefinition vm-instance --type merge --patch-file vm-instance.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Instance", "type": "string", "jsonPath": ".spec.instanceType" },
        { "name": "Run", "type": "string", "jsonPath": ".spec.runStrategy" },
        { "name": "Profile", "type": "string", "jsonPath": ".spec.instanceProfile", "priority": 1 },
        { "name": "External", "type": "boolean", "jsonPath": ".spec.external", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.runStrategy" }, { "jsonPath": ".spec.instanceType" }, { "jsonPath": ".spec.external" }]
