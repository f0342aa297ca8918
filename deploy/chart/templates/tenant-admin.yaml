{{- $refresh := .Values.rbac.tenantAdminRefresh }}
{{- $edit := .Values.rbac.tenantAdminEdit }}
{{- if kindIs "invalid" $edit }}
  {{- $shipped := (.Files.Get "files/editable.yaml" | fromYaml).plurals }}
  {{- $edit = list }}
  {{- range $refresh }}
    {{- if has . $shipped }}{{ $edit = append $edit . }}{{ end }}
  {{- end }}
{{- end }}
{{- if and (has "apps" .Values.groups) (or $refresh $edit) }}
{{- /* It needs no binding: by the label, Kubernetes adds its rules to Cozystack's cozy:tenant:admin. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}:tenant-admin
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
    rbac.cozystack.io/aggregate-to-tenant-admin: "true"
rules:
  {{- with $refresh }}
  - apiGroups: [apps.cozystack.io]
    resources:
      {{- range . }}
      - {{ . }}/defaults
      {{- end }}
    verbs: [create, get]
  {{- end }}
  {{- with $edit }}
  - apiGroups: [apps.cozystack.io]
    resources:
      {{- range . }}
      - {{ . }}/history
      {{- end }}
    verbs: [create, get]
  - apiGroups: [apps.cozystack.io]
    resources:
      {{- range . }}
      - {{ . }}/scale
      {{- end }}
    verbs: [get, patch, update]
  {{- end }}
{{- end }}
