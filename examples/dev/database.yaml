# It names no size and no storage class, so it gets the platform's.
apiVersion: apps.cozystack.io/v1alpha1
kind: Postgres
metadata:
  name: orders
spec:
  replicas: 3
