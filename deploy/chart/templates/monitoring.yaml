{{- if .Values.monitoring.enabled }}
{{- $name := printf "%s-metrics" .Release.Name }}
{{- $labels := merge (include "cozy-apiserver.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
{{- if .Values.tls.secretName }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
data:
  ca.crt: {{ include "cozy-apiserver.caBundle" . | b64dec | quote }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  {{- /* The alerts select job="cozy-apiserver". */}}
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "cozy-apiserver.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.monitoring.interval }}
      authorization:
        credentials: { name: {{ $name }}, key: token }
      tlsConfig:
        serverName: {{ include "cozy-apiserver.host" . }}
        ca:
          {{- if .Values.tls.secretName }}
          configMap: { name: {{ $name }}, key: ca.crt }
          {{- else }}
          secret: { name: {{ include "cozy-apiserver.tlsSecret" . }}, key: ca.crt }
          {{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
