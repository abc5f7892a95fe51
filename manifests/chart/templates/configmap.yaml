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
---
# It exists even when empty, so that the first policy changes no pod.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "usher.metadata" (dict "root" . "name" "kube-usher-policies") | nindent 2 }}
{{- if .Values.policies }}
data:
  {{- include "usher.policyFiles" . | nindent 2 }}
{{- end }}
