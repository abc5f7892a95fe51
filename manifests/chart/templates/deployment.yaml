{{- $v := .Values }}
{{- $auditWait := 50 }}
{{- $tlsSecret := include "usher.tlsSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "usher.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ $v.replicas }}
  selector:
    matchLabels:
      {{- include "usher.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* A second pod could not have the node's port. */}}
      maxSurge: {{ ternary 0 1 $v.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 $v.hostNetwork }}
  template:
    metadata:
      labels:
        {{- merge (include "usher.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
        {{- /* See the audit pod's anti-affinity. */}}
        kube-usher.io/mounts-audit-claim: "false"
      {{- with $v.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: kube-usher
      {{- include "usher.pod" (dict "root" .) | nindent 6 }}
      {{- /* After its delay, a stopping pod finishes its calls, and may have to wait for the audit pod to restart. */}}
      terminationGracePeriodSeconds: {{ add $v.shutdownDelaySeconds 20 (ternary $auditWait 0 $v.auditStore.enabled) }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "usher.selector" . | nindent 14 }}
      affinity:
        {{- with $v.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- if not $v.affinity.podAntiAffinity }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "usher.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: usher
          {{- include "usher.container" . | nindent 10 }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --listen=:{{ $v.port }}
            - --health-listen=:{{ $v.healthPort }}
            - --config=/etc/usher/config/settings.yaml
            - --policies=/etc/usher/policies
            - --shutdown-delay={{ $v.shutdownDelaySeconds }}
            {{- if $v.failClosed }}
            - --fail-closed
            {{- end }}
            {{- if $tlsSecret }}
            - --tls-dir=/etc/usher/tls
            {{- end }}
            {{- if $v.clientCa }}
            - --client-ca=/etc/usher/config/client-ca.crt
            {{- end }}
            {{- if $v.auditStore.enabled }}
            - --audit-service=https://kube-usher-audit.{{ .Release.Namespace }}.svc
            - --audit-wait={{ $auditWait }}
            {{- end }}
            {{- /* The audit pod removes old records. The replicas sign the period, so that it cannot hide newer ones. */}}
            {{- if ne $v.auditStore.retention "forever" }}
            - --audit-retention={{ $v.auditStore.retention }}
            {{- end }}
            {{- range $v.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $v.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ $v.port }}
            - name: health
              containerPort: {{ $v.healthPort }}
          resources:
            {{- toYaml $v.resources | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/usher/config
              readOnly: true
            - name: policies
              mountPath: /etc/usher/policies
              readOnly: true
            {{- if $tlsSecret }}
            - name: tls
              mountPath: /etc/usher/tls
              readOnly: true
            {{- end }}
            {{- with $v.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with $v.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - name: config
          configMap:
            name: kube-usher
        - name: policies
          configMap:
            name: kube-usher-policies
        {{- if $tlsSecret }}
        - name: tls
          secret:
            secretName: {{ $tlsSecret }}
        {{- end }}
        {{- with $v.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
