apiVersion: v1
kind: Service
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "usher.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ .Values.port }}
      targetPort: webhook
    - name: health
      port: {{ .Values.healthPort }}
      targetPort: health
