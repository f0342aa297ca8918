apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cozy-apiserver.labels" . | nindent 4 }}
spec:
  selector: {{- include "cozy-apiserver.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.servicePort }}
      targetPort: https
