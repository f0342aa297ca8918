# Forms send the schema's public image factory as if the user had typed it. These two rules replace the built-in
# ones, so that such a pool gets the platform's values all the same.
#
#   kubectl patch applicationdefinition kubernetes-nodes --type merge --patch-file pools-from-forms.yaml
#
# It replaces the whole annotation: to use registry-mirrors.yaml too, put the rules of both in one list.
metadata:
  annotations:
    apps.cozystack.io/create-defaults: |
      [
        {
          "path": "talos.imageFactoryURL",
          "from": "_cluster.worker-image.factory-url",
          "when": "!has(spec.substrate) || spec.substrate != 'proxmox'",
          "overSchemaDefault": true
        },
        {
          "path": "talos.installerRepository",
          "from": "_cluster.worker-image.installer-repository",
          "overSchemaDefault": true
        }
      ]
