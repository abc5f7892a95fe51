{{/* The fields that the webhook's pod and the audit pod share. Takes the root, and writesToVolume. */}}
{{- define "usher.pod" -}}
{{- $v := .root.Values }}
{{- /* The image's user is numeric and not root. Naming a user or a group would clash with OpenShift's ranges. */}}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if and .writesToVolume (not (.root.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
{{- $_ := set $security "fsGroup" 65532 }}
{{- end -}}
priorityClassName: {{ $v.priorityClassName | default "kube-usher" }}
enableServiceLinks: false
{{- if $v.hostNetwork }}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{- end }}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") $v.nodeSelector | toYaml | nindent 2 }}
{{- with $v.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $v.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  {{- mergeOverwrite $security $v.podSecurityContext | toYaml | nindent 2 }}
{{- end }}

{{/* The fields that their containers share. Each has a port named health. */}}
{{- define "usher.container" -}}
{{- with .Values.image -}}
image: {{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
readinessProbe:
  httpGet:
    path: /readyz
    port: health
  periodSeconds: 2
  timeoutSeconds: 2
livenessProbe:
  httpGet:
    path: /healthz
    port: health
  timeoutSeconds: 5
  failureThreshold: 6
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop:
      - ALL
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
