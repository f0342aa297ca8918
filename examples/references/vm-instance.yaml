# A VMDisk stays while a virtual machine has it attached.
#
#   kubectl patch applicationdefinition vm-instance --type merge --patch-file vm-instance.yaml
#
# `networks[].name` is no reference: it names a subnet's NetworkAttachmentDefinition, not the VirtualPrivateCloud.
metadata:
  annotations:
    apps.cozystack.io/references: |
      [{ "path": "disks[].name", "kind": "VMDisk" }]
