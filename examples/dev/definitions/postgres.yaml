apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: postgres
  annotations:
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Engine", "type": "string", "jsonPath": ".spec.version" },
        { "name": "Replicas", "type": "integer", "jsonPath": ".spec.replicas" },
        { "name": "Size", "type": "string", "jsonPath": ".spec.size" },
        { "name": "Class", "type": "string", "jsonPath": ".spec.storageClass", "priority": 1 },
        { "name": "External", "type": "boolean", "jsonPath": ".spec.external", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.version" }, { "jsonPath": ".spec.external" }, { "jsonPath": ".spec.storageClass" }]
spec:
  application:
    kind: Postgres
    singular: postgres
    plural: postgreses
    openAPISchema: |
      {
        "type": "object",
        "properties": {
          "replicas": { "description": "How many instances run.", "type": "integer", "minimum": 1, "default": 2 },
          "size": {
            "description": "The size of each instance's volume.",
            "default": "10Gi",
            "x-kubernetes-int-or-string": true,
            "anyOf": [{ "type": "integer" }, { "type": "string" }],
            "pattern": "^[0-9]+(\\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$"
          },
          "version": {
            "description": "The major version.",
            "type": "string",
            "enum": ["v18", "v17", "v16"],
            "default": "v18"
          },
          "storageClass": {
            "description": "Where the volumes are kept. Empty means the cluster's default.",
            "type": "string",
            "default": "",
            "x-kubernetes-validations": [{ "rule": "self == oldSelf", "message": "storageClass is immutable" }]
          },
          "external": { "description": "Whether it is reachable from outside.", "type": "boolean", "default": false },
          "resources": {
            "description": "What each instance may use.",
            "type": "object",
            "default": {},
            "properties": {
              "cpu": {
                "x-kubernetes-int-or-string": true,
                "anyOf": [{ "type": "integer" }, { "type": "string" }],
                "pattern": "^[0-9]+(\\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$"
              },
              "memory": {
                "x-kubernetes-int-or-string": true,
                "anyOf": [{ "type": "integer" }, { "type": "string" }],
                "pattern": "^[0-9]+(\\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$"
              }
            }
          },
          "users": {
            "description": "Accounts, by name.",
            "type": "object",
            "default": {},
            "additionalProperties": {
              "type": "object",
              "required": ["replication"],
              "properties": {
                "password": { "description": "Generated if left out.", "type": "string" },
                "replication": { "description": "Whether it may stream changes.", "type": "boolean", "default": false }
              }
            }
          },
          "databases": {
            "description": "The databases to create.",
            "type": "array",
            "default": [],
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "items": {
              "type": "object",
              "required": ["name"],
              "properties": {
                "name": { "type": "string" },
                "owner": { "description": "One of the users.", "type": "string" },
                "encoding": { "type": "string", "default": "UTF8" },
                "extensions": { "type": "array", "items": { "type": "string" } }
              }
            }
          }
        }
      }
  release:
    prefix: postgres-
    labels:
      sharding.fluxcd.io/key: tenants
    chartRef: { kind: ExternalArtifact, name: postgres, namespace: cozy-system }
