apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "usher.selector" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
---
{{- /* GKE admits the system's own classes outside kube-system only with a quota. */}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "usher.metadata" (dict "root" . "clusterScoped" true) | nindent 2 }}
value: 1000000000
description: Keeps the kube-usher admission webhook running when nodes are full.
{{- end }}
