{{- $access := .Files.Get "generated/access.yaml" | fromYaml }}
{{- $kinds := (.Values.settings.owners | default dict).kinds }}
{{- if not (kindIs "slice" $kinds) }}{{ $kinds = $access.defaultOwnerKinds }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.metadata" (dict "root" . "clusterScoped" true) | nindent 2 }}
rules:
  {{- toYaml $access.clusterRules | nindent 2 }}
  {{- range $kinds }}
  {{- if eq . "Secret" }}{{ fail "a Secret cannot be an owner, since the webhook would have to read every Secret" }}{{ end }}
  {{- $parts := splitList "." . }}
  {{- $singular := first $parts | lower }}
  {{- $plural := regexReplaceAll "([^aeiou])ys$" (printf "%ss" (regexReplaceAll "(s|x|z|ch|sh)$" $singular "${1}e")) "${1}ies" }}
  - apiGroups:
    - {{ rest $parts | join "." | quote }}
    resources:
    - {{ get $.Values.ownerResources . | default $plural }}
    verbs:
    - get
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
rules:
  {{- ternary $access.secretRules $access.tokenOnlyRules (eq .Values.tls.source "builtin") | toYaml | nindent 2 }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "usher.metadata" (dict "root" $ "clusterScoped" (eq $kind "ClusterRole")) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: kube-usher
subjects:
  - kind: ServiceAccount
    name: kube-usher
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
