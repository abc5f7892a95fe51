{{- if eq .Values.tls.source "cert-manager" }}
{{- if not .Values.tls.issuerRef }}
{{- /* A long-lived CA, so that renewing the leaf leaves caBundle as it is. */}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "usher.metadata" (dict "root" . "name" "kube-usher-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "usher.metadata" (dict "root" . "name" "kube-usher-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: kube-usher CA
  duration: 87600h0m0s
  secretName: kube-usher-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: kube-usher-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
spec:
  ca:
    secretName: kube-usher-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "usher.metadata" (dict "root" . "name" "kube-usher-serving") | nindent 2 }}
spec:
  secretName: {{ include "usher.tlsSecret" . }}
  dnsNames:
    - kube-usher.{{ .Release.Namespace }}.svc
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "name" "kube-usher") | toYaml | nindent 4 }}
{{- end }}
