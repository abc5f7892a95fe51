{{/* The webhook entries that users' policies need. src/policy/vap/webhook-matches.ts derives the same ones. */}}

{{/* The text of each policy file, by its name in the ConfigMap. */}}
{{- define "usher.policyFiles" -}}
{{- $files := dict }}
{{- range $name, $text := .Values.policies }}
{{- if not (regexMatch "^[A-Za-z0-9][-.\\w]*$" $name) }}{{ fail (printf "policies.%s: the name must start with a letter or a digit" $name) }}{{ end }}
{{- if not (kindIs "invalid" $text) }}{{ $_ := set $files (print $name ".yaml") $text }}{{ end }}
{{- end }}
{{- toYaml $files }}
{{- end }}

{{/* Takes `file`, `object` and `found`. Adds each resource that a policy names to found.resources. */}}
{{- define "usher.findPolicyResources" -}}
{{- $file := .file }}
{{- $found := .found }}
{{- range .object.items }}{{ include "usher.findPolicyResources" (dict "file" $file "object" . "found" $found) }}{{ end }}
{{- if eq (print .object.kind) "Secret" }}{{ fail (printf "%s holds a Secret, and policies are kept in a ConfigMap" $file) }}{{ end }}
{{- if eq (print .object.kind) "ValidatingAdmissionPolicy" }}
{{- $policy := dig "metadata" "name" "" .object | required (printf "%s: a policy has no name" $file) }}
{{- $refusal := printf "%s: the policy %s" $file $policy }}
{{- range $rule := dig "spec" "matchConstraints" "resourceRules" nil .object | required (print $refusal " has no resourceRules") }}
{{- if without $rule.operations "CREATE" "UPDATE" }}{{ fail (print $refusal " names an operation other than CREATE and UPDATE, which is not supported") }}{{ end }}
{{- range $group := $rule.apiGroups }}{{ range $version := $rule.apiVersions }}{{ range $resource := $rule.resources }}
{{- $group = $group | default "" }}
{{- if contains "*" (print $group $resource) }}{{ fail (print $refusal " has a wildcard group or resource, which is not supported") }}{{ end }}
{{- if and (not $group) (eq (first (splitList "/" $resource)) "secrets") }}{{ fail (print $refusal " names Secrets, which must never be sent to the webhook") }}{{ end }}
{{- $_ := set $found "resources" (append $found.resources (dict "policy" $policy "group" $group "version" $version "resource" $resource)) }}
{{- end }}{{ end }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes `hooks`, `named` (a resource that a policy names), and the entry's `name`, `selector`, `scope` and `failClosedPolicy`. */}}
{{- define "usher.addToPolicyEntry" -}}
{{- $name := print .name ".validate.kube-usher.io" }}
{{- $hook := dict }}
{{- range .hooks.own }}{{ if eq .entry.name $name }}{{ $hook = . }}{{ end }}{{ end }}
{{- if not $hook }}
{{- $model := (first .hooks.builtIn).entry }}
{{- $entry := pick $model "admissionReviewVersions" "matchPolicy" "sideEffects" "timeoutSeconds" }}
{{- $terms := list (first $model.namespaceSelector.matchExpressions) }}
{{- with .selector }}{{ $terms = append $terms (dict "key" "kubernetes.io/metadata.name" "operator" . "values" (list "kube-system")) }}{{ end }}
{{- $_ := merge $entry (dict "name" $name "failurePolicy" "Ignore" "namespaceSelector" (dict "matchExpressions" $terms)) }}
{{- $hook = dict "onlyFor" list "failClosedPolicy" .failClosedPolicy "entry" (set $entry "rules" list) }}
{{- $_ := set .hooks "own" (append .hooks.own $hook) }}
{{- end }}
{{- $named := .named }}
{{- $operations := contains "/" $named.resource | ternary (list "UPDATE") (list "CREATE" "UPDATE") }}
{{- $scope := and (not $named.group) (eq (first (splitList "/" $named.resource)) "namespaces") | ternary "Cluster" .scope }}
{{- $rule := dict "apiGroups" (list $named.group) "apiVersions" (list $named.version) "resources" (list $named.resource) "operations" $operations "scope" $scope }}
{{- if not (has $rule $hook.entry.rules) }}{{ $_ := set $hook.entry "rules" (append $hook.entry.rules $rule) }}{{ end }}
{{- $_ := set $hook "onlyFor" (append $hook.onlyFor $named.policy) }}
{{- end }}

{{/* Takes `root` and `generated`, and adds the policies to the latter as if they were built in. */}}
{{- define "usher.addPolicyEntries" -}}
{{- $found := dict "resources" list }}
{{- range $file, $text := include "usher.policyFiles" .root | fromYaml }}
{{- $file = print "policies." (trimSuffix ".yaml" $file) }}
{{- if not (contains "kind" $text) }}{{ fail (printf "%s holds no manifest; pass a file with --set-file %s=FILE" $file $file) }}{{ end }}
{{- /* A brace at the start of a line begins the next of several JSON objects. */}}
{{- range regexSplit "(?m)^---(\\s|$)" (trimPrefix "\ufeff" $text | replace "\n{" "\n---\n{") -1 }}
{{- $object := fromYaml . }}
{{- with $object.Error }}{{ fail (printf "%s cannot be read: %s" $file .) }}{{ end }}
{{- include "usher.findPolicyResources" (dict "file" $file "object" $object "found" $found) }}
{{- end }}
{{- end }}

{{- $generated := .generated }}
{{- $hooks := dict "builtIn" $generated.configurations.ValidatingWebhookConfiguration "own" list }}
{{- range $named := $found.resources }}
{{- $_ := set $generated.defaultModes $named.policy "audit" }}
{{- $isBuiltIn := false }}
{{- range $hook := $hooks.builtIn }}{{ range $hook.entry.rules }}
{{- if and (has $named.group .apiGroups) (has $named.resource .resources) }}
{{- $isBuiltIn = true }}
{{- $_ := set $hook "onlyFor" (append $hook.onlyFor $named.policy) }}
{{- end }}
{{- end }}{{ end }}
{{- if not $isBuiltIn }}
{{- $parts := splitList "/" $named.resource }}
{{- $name := append (rest $parts) "policies" | join "-" }}
{{- $entries := list (dict "name" $name "selector" "NotIn" "scope" "*" "failClosedPolicy" "Fail") (dict "name" (print "system-" $name) "selector" "In" "scope" "Namespaced" "failClosedPolicy" "Ignore") }}
{{- if has (print (first $parts) "." $named.group) (list "pods." "nodes." "leases.coordination.k8s.io") }}
{{- $entries = list (dict "name" (print "essential-" $name) "scope" "*" "failClosedPolicy" "Ignore") }}
{{- end }}
{{- range $entries }}{{ include "usher.addToPolicyEntry" (set (set . "hooks" $hooks) "named" $named) }}{{ end }}
{{- end }}
{{- end }}
{{- $_ := set $generated.configurations "ValidatingWebhookConfiguration" (concat $hooks.builtIn $hooks.own) }}
{{- end }}
