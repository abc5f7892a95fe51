{{/* The rules that are on for anyone, as a map to true. Takes the root and each rule's default mode. */}}
{{- define "usher.rulesThatAreOn" -}}
{{- $settings := .root.Values.settings }}
{{- $given := $settings.rules | default dict }}
{{- range $rule, $mode := .defaultModes }}
{{- if and (hasKey $given $rule) (not (kindIs "invalid" (get $given $rule))) }}{{ $mode = get $given $rule | default "off" }}{{ end }}
{{- $on := ne $mode "off" }}
{{- range $settings.overrides }}
{{- if and (ne (.mode | default "off") "off") (or (not .rules) (has $rule (.rules | default list))) }}{{ $on = true }}{{ end }}
{{- end }}
{{- if $on }}
{{ quote $rule }}: true
{{- end }}
{{- end }}
{{- end }}

{{- define "usher.overriddenRules" -}}
{{- $rules := list }}
{{- range .Values.settings.overrides }}{{ $rules = concat $rules (.rules | default list) }}{{ end }}
{{- toJson $rules }}
{{- end }}

{{/* Gives an entry one rule for each of the settings' owners.children, in place of its sample. */}}
{{- define "usher.fillChildren" -}}
{{- $entry := .entry }}
{{- $rules := list }}
{{- range (.root.Values.settings.owners | default dict).children }}
{{- $version := base .apiVersion }}
{{- $group := trimSuffix $version .apiVersion | trimSuffix "/" }}
{{- if and (not $group) (eq .resource "secrets") }}{{ fail "a Secret cannot name an owner, since every Secret would be sent to the webhook" }}{{ end }}
{{- if and (not $group) (eq .resource "pods") }}{{ $_ := set $entry "failurePolicy" "Ignore" }}{{ end }}
{{- $rule := deepCopy (first $entry.rules) }}
{{- $_ := set $rule "apiGroups" (list $group) }}
{{- $_ := set $rule "apiVersions" (list $version) }}
{{- $rules = append $rules (set $rule "resources" (list .resource)) }}
{{- end }}
{{- $_ := set $entry "rules" (uniq $rules) }}
{{- end }}
