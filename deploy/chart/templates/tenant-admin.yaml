{{- if and (has "apps" .Values.groups) .Values.rbac.tenantAdminRefresh }}
{{- /* It needs no binding: by the label, Kubernetes adds its rules to Cozystack's cozy:tenant:admin. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}:tenant-admin
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
    rbac.cozystack.io/aggregate-to-tenant-admin: "true"
rules:
  - apiGroups: [apps.cozystack.io]
    resources:
      {{- range .Values.rbac.tenantAdminRefresh }}
      - {{ . }}/defaults
      {{- end }}
    verbs: [create, get]
  {{- with .Values.rbac.tenantAdminEdit }}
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
