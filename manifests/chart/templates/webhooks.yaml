{{- /* The pods write service.path and, with the built-in certificates, caBundle. Naming either here would fight them. */}}
{{- $v := .Values }}
{{- $generated := .Files.Get "generated/webhooks.yaml" | replace "OWN_NAMESPACE" (quote .Release.Namespace) | fromYaml }}
{{- $modes := $generated.defaultModes }}
{{- range $rule, $mode := $v.settings.rules }}
{{- if not (kindIs "invalid" $mode) }}{{ $_ := set $modes $rule ($mode | default "off") }}{{ end }}
{{- end }}
{{- $annotations := deepCopy $v.webhookAnnotations }}
{{- if eq $v.tls.source "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/kube-usher-serving" .Release.Namespace) }}
{{- end }}
{{- range $kind, $hooks := $generated.configurations }}
{{- $entries := list }}
{{- range $hooks }}
{{- $needed := not .onlyFor }}
{{- range .onlyFor }}{{ if ne (get $modes .) "off" }}{{ $needed = true }}{{ end }}{{ end }}
{{- $entry := .entry }}
{{- if $v.failClosed }}{{ $_ := set $entry "failurePolicy" .failClosedPolicy }}{{ end }}
{{- $selector := $entry.namespaceSelector }}
{{- with $v.namespaceSelector.matchLabels }}{{ $_ := set $selector "matchLabels" . }}{{ end }}
{{- with $v.namespaceSelector.matchExpressions }}
{{- $_ := set $selector "matchExpressions" (concat $selector.matchExpressions .) }}
{{- end }}
{{- $client := dict "service" (dict "name" "kube-usher" "namespace" $.Release.Namespace "port" (int $v.port)) }}
{{- with $v.tls.caBundle }}{{ $_ := set $client "caBundle" (b64enc .) }}{{ end }}
{{- if $needed }}{{ $entries = append $entries (set $entry "clientConfig" $client) }}{{ end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "usher.metadata" (dict "root" $ "clusterScoped" true) | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- toYaml $entries | nindent 2 }}
{{- end }}
