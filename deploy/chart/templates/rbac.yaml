{{- $table := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- $features := concat (list "always") .Values.groups }}
{{- if .Values.criticalResources.enabled }}
{{- $features = append $features "criticalResources" }}
{{- end }}
{{- if .Values.rbac.quotaClaims }}
{{- $features = append $features "quotaClaims" }}
{{- end }}
{{- /* The rules by where they hold: "cluster", or a namespace. */}}
{{- $rules := dict }}
{{- range $feature := $features }}
{{- range $scope, $more := get $table $feature }}
{{- $_ := set $rules $scope (concat (get $rules $scope | default list) $more) }}
{{- end }}
{{- end }}
{{- $_ := set $rules "cluster" (concat $rules.cluster (.Values.rbac.extraRules | default list)) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
{{- range $scope, $granted := $rules }}
{{- $kind := eq $scope "cluster" | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $scope }}
  {{- end }}
  labels: {{- include "cozy-apiserver.labels" $ | nindent 4 }}
rules: {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $.Release.Name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $scope }}
  {{- end }}
  labels: {{- include "cozy-apiserver.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.Release.Name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
