apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: tenant
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Owns", "type": "string", "jsonPath": ".status.namespace" },
        { "name": "Host", "type": "string", "jsonPath": ".spec.host" },
        { "name": "IPs", "type": "integer", "jsonPath": ".status.externalIPsCount", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".status.namespace" }, { "jsonPath": ".spec.host" }]
spec:
  application:
    kind: Tenant
    singular: tenant
    plural: tenants
    openAPISchema: |
      {
        "type": "object",
        "properties": {
          "host": { "description": "The domain under which its services appear.", "type": "string", "default": "" },
          "resourceQuotas": {
            "description": "The most that it and the tenants below it may use, by resource.",
            "type": "object",
            "default": {},
            "additionalProperties": {
              "x-kubernetes-int-or-string": true,
              "anyOf": [{ "type": "integer" }, { "type": "string" }],
              "pattern": "^[0-9]+(\\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$"
            }
          }
        }
      }
  release:
    prefix: tenant-
    labels:
      sharding.fluxcd.io/key: tenants
    chartRef: { kind: ExternalArtifact, name: tenant, namespace: cozy-system }
