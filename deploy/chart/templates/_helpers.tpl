{{- define "cozy-apiserver.selector" -}}
app.kubernetes.io/name: cozy-apiserver
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cozy-apiserver.labels" -}}
{{ include "cozy-apiserver.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The name that kube-apiserver expects in the serving certificate. */}}
{{- define "cozy-apiserver.host" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "cozy-apiserver.tlsSecret" -}}
{{ .Values.tls.secretName | default (printf "%s-tls" .Release.Name) }}
{{- end }}

{{/* The CA of a given Secret, in base64. */}}
{{- define "cozy-apiserver.caBundle" -}}
{{- if .Values.tls.caBundle }}
{{- .Values.tls.caBundle | b64enc }}
{{- else }}
{{- $secret := lookup "v1" "Secret" .Release.Namespace .Values.tls.secretName }}
{{- $problem := printf "set tls.caBundle: no ca.crt could be read from the Secret %s/%s" .Release.Namespace .Values.tls.secretName }}
{{- dig "data" "ca.crt" "" $secret | required $problem }}
{{- end }}
{{- end }}

{{- define "cozy-apiserver.args" -}}
{{- $flags := dict
  "secure-port" .Values.containerPort
  "tls-cert-file" "/etc/cozy-apiserver/tls/tls.crt"
  "tls-private-key-file" "/etc/cozy-apiserver/tls/tls.key"
  "groups" .Values.groups
  "application-defaults" ((.Values.applicationDefaults).enabled | default false)
  "critical-resources" .Values.criticalResources.enabled
  "shutdown-delay-duration" (printf "%ds" (int .Values.shutdownDelaySeconds))
}}
{{- range $name, $value := .Values.flags }}
{{- if hasKey $flags $name }}
{{- fail (printf "flags.%s: the chart sets this flag from its other values, which other objects depend on" $name) }}
{{- end }}
{{- $_ := set $flags $name $value }}
{{- end -}}
- serve
{{- range $name, $value := $flags }}
{{- if kindIs "slice" $value }}
{{- $value = join "," $value }}
{{- else if not (kindIs "string" $value) }}
{{- /* Printed plainly, a large number would get an exponent. */}}
{{- $value = toJson $value }}
{{- end }}
- {{ printf "--%s=%s" $name $value | quote }}
{{- end }}
{{- end }}
