# The server takes the name from the URL. Nothing pulls the artifact in `dev`, so the Tap stays pending.
apiVersion: core.cozystack.io/v1alpha1
kind: Tap
metadata:
  name: tap-acme-catalog
spec:
  url: oci://registry.example.com/acme/catalog:v1
