# New pools pull images through the platform's mirrors. The built-in rules still apply.
#
#   kubectl patch applicationdefinition kubernetes-nodes --type merge --patch-file registry-mirrors.yaml
#
# It replaces the whole annotation: to use pools-from-forms.yaml too, put the rules of both in one list.
metadata:
  annotations:
    apps.cozystack.io/create-defaults: |
      [{ "path": "talos.registryMirrors", "from": "_cluster.registry-mirrors" }]
