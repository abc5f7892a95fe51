{{- $access := .Files.Get "generated/access.yaml" | fromYaml }}
{{- $kinds := (.Values.settings.owners | default dict).kinds }}
{{- if not (kindIs "slice" $kinds) }}{{ $kinds = $access.defaultOwnerKinds }}{{ end }}
{{- $reads := list }}
{{- range $kinds }}
{{- $parts := splitList "." . }}
{{- $singular := first $parts | lower }}
{{- $plural := regexReplaceAll "([^aeiou])ys$" (printf "%ss" (regexReplaceAll "(s|x|z|ch|sh)$" $singular "${1}e")) "${1}ies" }}
{{- $reads = append $reads (printf "%s/%s" (rest $parts | join ".") (get $.Values.ownerResources . | default $plural)) }}
{{- end }}
{{- if has "/secrets" $reads }}{{ fail "a Secret cannot be an owner, since the webhook would have to read every Secret" }}{{ end }}
{{- $defaultModes := (.Files.Get "generated/webhooks.yaml" | fromYaml).defaultModes }}
{{- $on := include "usher.rulesThatAreOn" (dict "root" $ "defaultModes" $defaultModes) | fromYaml }}
{{- range $rule, $resources := $access.reads }}{{ if get $on $rule }}{{ $reads = concat $reads $resources }}{{ end }}{{ end -}}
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
  {{- range uniq $reads }}
  - apiGroups:
    - {{ splitList "/" . | first | quote }}
    resources:
    - {{ base . }}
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
