{{- if .Values.auditStore.enabled }}
{{- /* The audit pod puts new keys in these at each start. A Role can name only a whole Secret, so each key has its own. */}}
{{- range list "writer" "reader" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "usher.audit.metadata" (dict "root" $ "name" (printf "kube-usher-audit-%s" .)) | nindent 2 }}
type: Opaque
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "usher.audit.metadata" (dict "root" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.audit.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kube-usher-audit-writer, kube-usher-audit-reader]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.audit.metadata" (dict "root" . "name" "kube-usher-audit-writer") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kube-usher-audit-writer]
    verbs: [get]
{{- range $role, $account := dict "kube-usher-audit" "kube-usher-audit" "kube-usher-audit-writer" "kube-usher" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "usher.audit.metadata" (dict "root" $ "name" $role) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
---
{{- /* Bound to nobody: an administrator gives each auditor a RoleBinding. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.audit.metadata" (dict "root" . "name" "kube-usher-auditor") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:kube-usher-audit:audit"]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kube-usher-audit-reader, kube-usher-keyring]
    verbs: [get]
{{- end }}
