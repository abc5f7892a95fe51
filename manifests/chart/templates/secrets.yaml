{{- /* The pods fill these. With no data field here, applying them again wipes nothing. */}}
{{- range ternary (list "tls" "token") (list "token") (eq .Values.tls.source "builtin") }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "usher.metadata" (dict "root" $ "name" (printf "kube-usher-%s" .)) | nindent 2 }}
type: Opaque
{{- end }}
