{{- range .Values.groups }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.{{ . }}.cozystack.io
  labels: {{- include "cozy-apiserver.labels" $ | nindent 4 }}
  {{- if not $.Values.tls.secretName }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $.Release.Name }}
  {{- end }}
spec:
  group: {{ . }}.cozystack.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: {{ $.Release.Name }}
    namespace: {{ $.Release.Namespace | quote }}
    port: {{ $.Values.servicePort }}
  {{- if $.Values.tls.secretName }}
  caBundle: {{ include "cozy-apiserver.caBundle" $ }}
  {{- end }}
{{- end }}
