apiVersion: v2
name: cozy-apiserver
description: An aggregated Kubernetes API server for Cozystack's applications, stored as Flux HelmReleases
type: application
version: 0.2.0
appVersion: 0.2.0
# The server watches ValidatingAdmissionPolicies, which are v1 from this release on.
kubeVersion: '>=1.30.0-0'
