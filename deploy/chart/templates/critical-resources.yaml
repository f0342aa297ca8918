{{- if .Values.criticalResources.enabled }}
{{- $crd := .Files.Get "files/criticalresources.yaml" | fromYaml }}
{{- /* Without the CRD its objects would go too, and with them the protection. */}}
{{- $metadata := dict
  "annotations" (dict "helm.sh/resource-policy" "keep")
  "labels" (include "cozy-apiserver.labels" . | fromYaml)
}}
{{ merge $crd (dict "metadata" $metadata) | toYaml }}
{{- end }}
