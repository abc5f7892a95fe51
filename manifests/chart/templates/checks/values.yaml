{{- /* Mistakes that the values schema cannot explain well. Helm renders the deepest folders first, and then goes
backwards through the alphabet, so this runs before any other template can trip over them. */}}
{{- $v := .Values }}
{{- if not (hasKey $v "enabled") }}
{{- fail "--reuse-values has put an older chart's defaults in place of this one's; use --reset-then-reuse-values (Helm 3.14 and later), or pass your own values with --values" }}
{{- end }}
{{- if not $v.enabled }}
{{- fail "enabled=false takes effect only in a subchart whose parent has `condition: kube-usher.enabled` on the dependency" }}
{{- end }}
{{- if has .Release.Namespace (list "default" "kube-system") }}
{{- fail (printf "nothing in the webhook's own namespace is sent to it, so %s will not do; add --namespace kube-usher --create-namespace" .Release.Namespace) }}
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
{{- if and $v.auditStore.sqlite.enabled $v.auditStore.secretName }}
{{- fail "choose one of auditStore.sqlite.enabled and auditStore.secretName" }}
{{- end }}
{{- if and $v.auditStore.caSecretName (not $v.auditStore.secretName) }}
{{- fail "auditStore.caSecretName is for PostgreSQL, so it needs auditStore.secretName" }}
{{- end }}
{{- if and $v.hostNetwork $v.auditStore.enabled (has (sub $v.port $v.healthPort | toString) (list "1" "-1")) }}
{{- fail "with hostNetwork, the audit pod takes the ports after port and healthPort, so these two cannot be neighbours" }}
{{- end }}
