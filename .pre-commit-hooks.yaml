- id: cozy-validate
  name: Check Cozystack's applications and definitions
  description: Gives the verdict of cozy-apiserver on manifests, with no cluster.
  language: node
  entry: cozy-apiserver validate
  # A change of one definition can break any manifest, so the hook checks whole folders and not only the changed files.
  pass_filenames: false
  args: [.]
  types_or: [yaml, json]
