# What the platform's operator has chosen. The server reads it on each create.
apiVersion: v1
kind: Secret
metadata:
  name: cozystack-values
  namespace: cozy-system
stringData:
  values.yaml: |
    _cluster:
      worker-image:
        catalog: "true"
        factory-url: https://factory.example.com
        installer-repository: registry.example.com/talos/installer
