# A partial spec for each plural. It goes into the Secret cozy-system/cozystack-values, under this file's name.
postgreses:
  storageClass: replicated
  size: 20Gi
