{{- with .Values.auditStore }}
{{- if and .enabled (not .secretName) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "usher.audit.metadata" (dict "root" $) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes:
    - ReadWriteOnce
  {{- with .sqlite.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .sqlite.size }}
{{- end }}
{{- end }}
