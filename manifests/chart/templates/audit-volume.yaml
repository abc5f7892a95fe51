{{- with .Values.auditStore.sqlite }}
{{- if .enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "usher.metadata" (dict "root" $ "name" "kube-usher-audit") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes:
    - ReadWriteOnce
  {{- with .storageClassName }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .size }}
{{- end }}
{{- end }}
