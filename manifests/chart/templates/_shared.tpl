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

{{/* Combinations that the values schema cannot explain well. */}}
{{- define "usher.check" -}}
{{- $v := .Values }}
{{- if has .Release.Namespace (list "default" "kube-system") }}
{{- fail (printf "Jobs in the webhook's own namespace are never sent to it, so %s will not do; add --namespace kube-usher --create-namespace" .Release.Namespace) }}
{{- end }}
{{- if and $v.hostNetwork (eq (int $v.port) 10250) }}
{{- fail "with hostNetwork, the kubelet has port 10250; set port and healthPort to ones that are free on the nodes" }}
{{- end }}
{{- if eq (int $v.port) (int $v.healthPort) }}
{{- fail "port and healthPort must differ" }}
{{- end }}
{{- if and $v.hostNetwork $v.networkPolicy.enabled }}
{{- fail "a NetworkPolicy does not protect a pod with hostNetwork; use clientCa or the nodes' firewall" }}
{{- end }}
{{- if and $v.networkPolicy.enabled (not $v.networkPolicy.apiServer) }}
{{- fail "networkPolicy.apiServer must list the addresses that the API server calls from" }}
{{- end }}
{{- if ne (eq $v.tls.source "secret") (not (empty $v.tls.secretName)) }}
{{- fail "tls.source=secret and tls.secretName go together" }}
{{- end }}
{{- if ne (eq $v.tls.source "secret") (not (empty $v.tls.caBundle)) }}
{{- fail "tls.source=secret and tls.caBundle go together; pass the CA with --set-file tls.caBundle=ca.crt" }}
{{- end }}
{{- if has $v.tls.secretName (list "kube-usher-tls" "kube-usher-token") }}
{{- fail (printf "%s is a Secret that the webhook overwrites; give yours another name" $v.tls.secretName) }}
{{- end }}
{{- if contains "PRIVATE KEY" (print $v.clientCa $v.tls.caBundle) }}
{{- fail "clientCa and tls.caBundle are published, so they must not hold a private key" }}
{{- end }}
{{- if and (ne $v.auditStore.retention "forever") (not (or $v.auditStore.sqlite.enabled $v.auditStore.secretName)) }}
{{- fail "auditStore.retention needs a store: set auditStore.secretName or auditStore.sqlite.enabled" }}
{{- end }}
{{- if and $v.auditStore.sqlite.enabled $v.auditStore.secretName }}
{{- fail "choose one of auditStore.sqlite and auditStore.secretName" }}
{{- end }}
{{- if and $v.auditStore.sqlite.enabled (gt (int $v.replicas) 1) }}
{{- fail "auditStore.sqlite needs replicas=1; for more, use PostgreSQL through auditStore.secretName" }}
{{- end }}
{{- end }}
