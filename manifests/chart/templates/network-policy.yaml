{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "usher.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
  ingress:
    - ports:
        - port: {{ .Values.port }}
      from:
        {{- toYaml .Values.networkPolicy.apiServer | nindent 8 }}
    - ports:
        - port: {{ .Values.healthPort }}
      {{- with .Values.networkPolicy.metrics }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
