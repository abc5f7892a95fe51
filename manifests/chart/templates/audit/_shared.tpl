{{/* Another name than the webhook's, so that its Deployment, Service and disruption budget do not select this pod. */}}
{{- define "usher.audit.selector" -}}
app.kubernetes.io/name: kube-usher-audit
{{- end }}

{{- define "usher.audit.labels" -}}
{{ include "usher.audit.selector" . }}
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Takes the root, and optionally a name. */}}
{{- define "usher.audit.metadata" -}}
name: {{ .name | default "kube-usher-audit" }}
namespace: {{ quote .root.Release.Namespace }}
labels:
  {{- include "usher.audit.labels" .root | nindent 2 }}
{{- end }}

{{/* The webhook's ports, which a firewall already admits. On a node's network the two pods cannot share them. */}}
{{- define "usher.audit.ports" -}}
{{- $offset := ternary 1 0 .Values.hostNetwork -}}
audit: {{ add .Values.port $offset }}
health: {{ add .Values.healthPort $offset }}
{{- end }}
