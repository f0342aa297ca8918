{{- /* `helm upgrade --reuse-values` may bring no flowControl at all. */}}
{{- $settings := .Values.flowControl | default dict }}
{{- if dig "enabled" true $settings }}
{{- $objects := .Files.Get "files/flow-control.yaml" | fromYaml }}
{{- $level := $objects.PriorityLevelConfiguration }}
{{- $schema := $objects.FlowSchema }}
{{- with $settings.shares }}
{{- $_ := set $level.spec.limited "nominalConcurrencyShares" (int .) }}
{{- end }}
{{- $account := dict "namespace" .Release.Namespace "name" .Release.Name }}
{{- $_ := set (first $schema.spec.rules) "subjects" (list (dict "kind" "ServiceAccount" "serviceAccount" $account)) }}
{{- $_ := set $schema.spec.priorityLevelConfiguration "name" .Release.Name }}
{{- range list $level $schema }}
{{- $_ := set . "metadata" (dict "name" $.Release.Name "labels" (include "cozy-apiserver.labels" $ | fromYaml)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
