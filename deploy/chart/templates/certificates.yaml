{{- if .Values.tls.secretName }}
{{- if .Values.tls.issuerRef }}
{{- fail "give tls.secretName or tls.issuerRef, not both" }}
{{- end }}
{{- else }}
{{- if .Values.tls.caBundle }}
{{- fail "tls.caBundle needs tls.secretName: cert-manager supplies the CA of a certificate that it issues" }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
spec:
  secretName: {{ include "cozy-apiserver.tlsSecret" . }}
  dnsNames:
    - {{ include "cozy-apiserver.host" . }}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef: {{- .Values.tls.issuerRef | default (dict "name" (printf "%s-ca" .Release.Name)) | toYaml | nindent 4 }}
{{- if not .Values.tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Release.Name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ .Release.Name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ .Release.Name }}-ca
  secretName: {{ .Release.Name }}-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    {{- /* With a new key, the APIServices would stop trusting the replicas until those had the new certificate. */}}
    rotationPolicy: Never
  issuerRef:
    name: {{ .Release.Name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Release.Name }}-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
