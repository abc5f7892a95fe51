apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
data:
  settings.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
  {{- with .Values.clientCa }}
  client-ca.crt: {{ quote . }}
  {{- end }}
