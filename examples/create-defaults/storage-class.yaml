# New databases take the platform's storage class, unless they name one.
#
#   kubectl patch applicationdefinition postgres --type merge --patch-file storage-class.yaml
metadata:
  annotations:
    apps.cozystack.io/create-defaults: |
      [{ "path": "storageClass", "from": "_cluster.storage-class", "overSchemaDefault": true }]
