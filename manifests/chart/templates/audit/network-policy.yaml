{{- if and .Values.auditStore.enabled .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "usher.audit.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "usher.audit.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
  ingress:
    - ports:
        - port: {{ .Values.port }}
      from:
        - podSelector:
            matchLabels:
              {{- include "usher.selector" . | nindent 14 }}
        {{- /* Auditors come through the API server's service proxy. */}}
        {{- toYaml .Values.networkPolicy.apiServer | nindent 8 }}
    - ports:
        - port: {{ .Values.healthPort }}
      {{- with .Values.networkPolicy.metrics }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
