# A VMDisk stays while another one names it as the source of its clone.
#
#   kubectl patch applicationdefinition vm-disk --type merge --patch-file vm-disk.yaml
#
# The source is needed only until the copy is complete, and the reference lasts longer: leave this one out if your
# users replace their base disks.
metadata:
  annotations:
    apps.cozystack.io/references: |
      [{ "path": "source.disk.name", "kind": "VMDisk" }]
