{{- /* The pods write service.path and, with the built-in certificates, caBundle. Naming either here would fight them. */}}
{{- $v := .Values }}
{{- $generated := .Files.Get "generated/webhooks.yaml" | replace "OWN_NAMESPACE" (quote .Release.Namespace) | fromYaml }}
{{- include "usher.addPolicyEntries" (dict "root" $ "generated" $generated) }}
{{- $on := include "usher.rulesThatAreOn" (dict "root" $ "defaultModes" $generated.defaultModes) | fromYaml }}
{{- range concat (keys ($v.settings.rules | default dict)) (include "usher.overriddenRules" $ | fromYamlArray) }}
{{- if not (hasKey $generated.defaultModes .) }}{{ fail (printf "the settings name the rule %q, which is neither built in nor among the policies" .) }}{{ end }}
{{- end }}
{{- $hasConditions := semverCompare (print ">=" $generated.conditionsSince) .Capabilities.KubeVersion.Version }}
{{- $annotations := deepCopy $v.webhookAnnotations }}
{{- if eq $v.tls.source "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/kube-usher-serving" .Release.Namespace) }}
{{- end }}
{{- range $kind, $hooks := $generated.configurations }}
{{- $entries := list }}
{{- range $hooks }}
{{- $entry := .whenOff }}
{{- $needsConditions := .needsConditionsWhenOff }}
{{- $item := . }}
{{- range .onlyFor }}{{ if get $on . }}{{ $entry = $item.entry }}{{ $needsConditions = $item.needsConditions }}{{ end }}{{ end }}
{{- if and $entry (or $hasConditions (not $needsConditions)) }}
{{- if not $hasConditions }}{{ $_ := unset $entry "matchConditions" }}{{ end }}
{{- if $v.failClosed }}{{ $_ := set $entry "failurePolicy" .failClosedPolicy }}{{ end }}
{{- if has "CHILD" (first $entry.rules).resources }}{{ include "usher.fillChildren" (dict "root" $ "entry" $entry) }}{{ end }}
{{- $selector := $entry.namespaceSelector }}
{{- with $v.namespaceSelector.matchLabels }}{{ $_ := set $selector "matchLabels" . }}{{ end }}
{{- with $v.namespaceSelector.matchExpressions }}
{{- $_ := set $selector "matchExpressions" (concat $selector.matchExpressions .) }}
{{- end }}
{{- $client := dict "service" (dict "name" "kube-usher" "namespace" $.Release.Namespace "port" (int $v.port)) }}
{{- with $v.tls.caBundle }}{{ $_ := set $client "caBundle" (b64enc .) }}{{ end }}
{{- if $entry.rules }}{{ $entries = append $entries (set $entry "clientConfig" $client) }}{{ end }}
{{- end }}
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
