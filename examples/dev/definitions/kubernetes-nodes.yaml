# A pool of worker nodes. A create fills its image settings from the platform's values Secret.
apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: kubernetes-nodes
  annotations:
    release.cozystack.io/helm-install-timeout: 15m
    release.cozystack.io/helm-install-disable-wait: 'true'
    apps.cozystack.io/printer-columns: |
      [
        { "name": "Cluster", "type": "string", "jsonPath": ".spec.cluster" },
        { "name": "Min", "type": "integer", "jsonPath": ".spec.minReplicas" },
        { "name": "Max", "type": "integer", "jsonPath": ".spec.maxReplicas" },
        { "name": "Talos", "type": "string", "jsonPath": ".spec.talos.version", "priority": 1 }
      ]
    apps.cozystack.io/selectable-fields: |
      [{ "jsonPath": ".spec.cluster" }, { "jsonPath": ".spec.talos.version" }]
spec:
  application:
    kind: KubernetesNodes
    singular: kubernetesnodes
    plural: kubernetesnodeses
    openAPISchema: |
      {
        "type": "object",
        "properties": {
          "cluster": { "description": "The cluster that the nodes join.", "type": "string", "default": "" },
          "minReplicas": { "description": "The fewest nodes to keep.", "type": "integer", "default": 0 },
          "maxReplicas": { "description": "The most nodes to run.", "type": "integer", "default": 10 },
          "roles": { "description": "Node roles.", "type": "array", "default": [], "items": { "type": "string" } },
          "talos": {
            "description": "The nodes' operating system. A change here replaces every node.",
            "type": "object",
            "default": {},
            "properties": {
              "version": { "type": "string", "default": "v1.13.6" },
              "imageFactoryURL": {
                "description": "Where disk images are fetched.",
                "type": "string",
                "default": "https://factory.talos.dev"
              },
              "installerRepository": {
                "description": "Where installer images are pulled.",
                "type": "string",
                "default": "factory.talos.dev/installer"
              },
              "registryMirrors": { "type": "object", "default": {}, "x-kubernetes-preserve-unknown-fields": true }
            }
          }
        }
      }
  release:
    prefix: kubernetes-nodes-
    labels:
      sharding.fluxcd.io/key: tenants
    chartRef: { kind: ExternalArtifact, name: kubernetes-nodes, namespace: cozy-system }
