{{- /* The pods fill these. With no data field here, applying them again wipes nothing. */}}
{{- $names := list "token" "signing-key" "keyring" }}
{{- if eq .Values.tls.source "builtin" }}{{ $names = prepend $names "tls" }}{{ end }}
{{- range $names }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "usher.metadata" (dict "root" $ "name" (printf "kube-usher-%s" .)) | nindent 2 }}
  {{- if eq . "keyring" }}
  {{- /* Records outlive an uninstall or a rollback, and cannot be verified without these public keys. */}}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
type: Opaque
{{- end }}
