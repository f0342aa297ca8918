# Replicated services that have no one size of volume.
#
#   kubectl patch applicationdefinition ingress nats tcp-balancer vpn \
#     --type merge --patch-file services.yaml
metadata:
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Replicas", "type": "integer", "jsonPath": ".spec.replicas" },
        { "name": "Preset", "type": "string", "jsonPath": ".spec.resourcesPreset", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.resourcesPreset" }]
