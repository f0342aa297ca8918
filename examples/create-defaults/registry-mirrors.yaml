# New pools pull images through the platform's mirrors. The built-in rules still apply.
#
#   kubectl patch applicationdefinition kubernetes-nodes --type merge --patch-file registry-mirrors.yaml
metadata:
  annotations:
    apps.cozystack.io/create-defaults: |
      [{ "path": "talos.registryMirrors", "from": "_cluster.registry-mirrors" }]
