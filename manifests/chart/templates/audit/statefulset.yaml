{{- $v := .Values }}
{{- $store := $v.auditStore }}
{{- $sqlite := not $store.secretName }}
{{- $ports := include "usher.audit.ports" . | fromYaml }}
{{- if $store.enabled }}
{{- /* A Deployment would start a second pod on the claim while an evicted one is still running. */}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "usher.audit.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: 1
  serviceName: kube-usher-audit
  {{- /* Otherwise a pod that never became ready is not replaced by the upgrade that would mend it. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "usher.audit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "usher.audit.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      {{- with $v.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: kube-usher-audit
      {{- include "usher.pod" (dict "root" . "writesToVolume" $sqlite) | nindent 6 }}
      {{- if or $v.affinity.nodeAffinity $store.sqlite.enabled }}
      affinity:
        {{- with $v.affinity.nodeAffinity }}
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- if $store.sqlite.enabled }}
        {{- /* A webhook pod of 0.1.0 mounts the claim itself. Every Linux node is in this one topology, so the scheduler
        never lets such a pod and this one exist together. */}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/os
              labelSelector:
                matchLabels:
                  {{- include "usher.selector" . | nindent 18 }}
                matchExpressions:
                  - key: kube-usher.io/mounts-audit-claim
                    operator: DoesNotExist
        {{- end }}
      {{- end }}
      containers:
        - name: audit
          {{- include "usher.container" . | nindent 10 }}
          args:
            - audit
            - serve
            - --namespace={{ .Release.Namespace }}
            - --listen=:{{ $ports.audit }}
            - --health-listen=:{{ $ports.health }}
            {{- if ne $store.retention "forever" }}
            - --audit-retention={{ $store.retention }}
            {{- end }}
            {{- range $store.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: USHER_AUDIT_STORE
              {{- if $sqlite }}
              value: /var/lib/usher/audit.db
            {{- /* The root filesystem, with /tmp, is read-only. */}}
            - name: SQLITE_TMPDIR
              value: /var/lib/usher
              {{- else }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote $store.secretName }}
                  key: {{ quote $store.secretKey }}
              {{- end }}
            {{- if $store.caSecretName }}
            - name: PGSSLROOTCERT
              value: /etc/usher/postgres/ca.crt
            {{- end }}
            {{- with $store.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: audit
              containerPort: {{ $ports.audit }}
            - name: health
              containerPort: {{ $ports.health }}
          resources:
            {{- toYaml $store.resources | nindent 12 }}
          {{- if or $sqlite $store.caSecretName $store.extraVolumeMounts }}
          volumeMounts:
            {{- if $sqlite }}
            - name: audit
              mountPath: /var/lib/usher
            {{- end }}
            {{- if $store.caSecretName }}
            - name: postgres-ca
              mountPath: /etc/usher/postgres
              readOnly: true
            {{- end }}
            {{- with $store.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
        {{- with $store.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if or $sqlite $store.caSecretName $store.extraVolumes }}
      volumes:
        {{- if $sqlite }}
        - name: audit
          persistentVolumeClaim:
            claimName: kube-usher-audit
        {{- end }}
        {{- with $store.caSecretName }}
        - name: postgres-ca
          secret:
            secretName: {{ quote . }}
            {{- /* An operator's Secret may hold the CA's private key too. */}}
            items:
              - key: {{ quote $store.caSecretKey }}
                path: ca.crt
        {{- end }}
        {{- with $store.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
