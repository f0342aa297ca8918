{{- if has "core" .Values.groups }}
{{- /* The dashboard's first call. The server shows each caller only the namespaces that are theirs. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}:tenantnamespaces-read
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
rules:
  - apiGroups: [core.cozystack.io]
    resources: [tenantnamespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}:tenantnamespaces-read
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ .Release.Name }}:tenantnamespaces-read" }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }
{{- end }}
