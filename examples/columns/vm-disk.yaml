# The disks of virtual machines.
#
#   kubectl patch applicationdefinition vm-disk --type merge --patch-file vm-disk.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Size", "type": "string", "jsonPath": ".spec.storage" },
        { "name": "Optical", "type": "boolean", "jsonPath": ".spec.optical", "priority": 1 },
        { "name": "Class", "type": "string", "jsonPath": ".spec.storageClass", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.storageClass" }, { "jsonPath": ".spec.optical" }]
