{{- define "usher.selector" -}}
app.kubernetes.io/name: kube-usher
{{- end }}

{{/* No label names a version: a Secret that a pod has restored would then conflict with the next upgrade. */}}
{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Takes the root, and optionally a name and more labels. */}}
{{- define "usher.metadata" -}}
name: {{ .name | default "kube-usher" }}
{{- if not .clusterScoped }}
namespace: {{ quote .root.Release.Namespace }}
{{- end }}
labels:
  {{- merge (include "usher.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "usher.tlsSecret" -}}
{{- if eq .Values.tls.source "cert-manager" }}kube-usher-serving{{ end }}
{{- if eq .Values.tls.source "secret" }}{{ .Values.tls.secretName }}{{ end }}
{{- end }}
