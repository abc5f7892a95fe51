{{- if .Values.auditStore.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "usher.audit.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "usher.audit.selector" . | nindent 4 }}
  ports:
    - name: audit
      port: 443
      targetPort: audit
    - name: health
      port: {{ .Values.healthPort }}
      targetPort: health
{{- end }}
