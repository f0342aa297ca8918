#!/bin/sh
# Stands in for Flux in the cluster of `dev`: it marks each new generation of a HelmRelease Ready, and installs nothing.
set -eu

kubectl get helmreleases --all-namespaces --watch \
  -o jsonpath='{.metadata.namespace} {.metadata.name} {.metadata.generation} {.status.observedGeneration}{"\n"}' |
  while read -r namespace name generation observed; do
    [ "$generation" != "$observed" ] || continue
    sleep 1
    kubectl -n "$namespace" patch helmrelease "$name" --subresource status --type merge -p "
status:
  observedGeneration: $generation
  conditions:
    - type: Ready
      status: 'True'
      observedGeneration: $generation
      lastTransitionTime: $(date -u +%Y-%m-%dT%H:%M:%SZ)
      reason: Simulated
      message: Nothing was installed." >/dev/null || true
  done
