# It says nothing about images, so the server fills those in from values.yaml when it is created.
apiVersion: apps.cozystack.io/v1alpha1
kind: KubernetesNodes
metadata:
  name: demo-workers
spec:
  cluster: demo
  minReplicas: 1
  maxReplicas: 3
