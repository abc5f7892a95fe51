{{- include "usher.check" . }}
{{- $v := .Values }}
{{- $tlsSecret := include "usher.tlsSecret" . }}
{{- $sqlite := $v.auditStore.sqlite.enabled }}
{{- /* The image's user is numeric and not root. Naming one here would clash with OpenShift's ranges. */}}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if and $sqlite (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
{{- $_ := set $security "fsGroup" 65532 }}
{{- end -}}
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
      {{- /* A second pod could not have the node's port, or the volume. */}}
      {{- $exclusive := or $v.hostNetwork $sqlite }}
      maxSurge: {{ ternary 0 1 $exclusive }}
      maxUnavailable: {{ ternary 1 0 $exclusive }}
  template:
    metadata:
      labels:
        {{- merge (include "usher.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      {{- with $v.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: kube-usher
      priorityClassName: {{ $v.priorityClassName | default "kube-usher" }}
      terminationGracePeriodSeconds: {{ add $v.shutdownDelaySeconds 20 }}
      enableServiceLinks: false
      {{- if $v.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") $v.nodeSelector | toYaml | nindent 8 }}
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
      {{- with $v.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $v.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        {{- mergeOverwrite $security $v.podSecurityContext | toYaml | nindent 8 }}
      containers:
        - name: usher
          image: {{ $v.image.repository }}:{{ $v.image.tag | default .Chart.AppVersion }}{{ with $v.image.digest }}@{{ . }}{{ end }}
          imagePullPolicy: {{ $v.image.pullPolicy }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --listen=:{{ $v.port }}
            - --health-listen=:{{ $v.healthPort }}
            - --config=/etc/usher/config/settings.yaml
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
            {{- if ne $v.auditStore.retention "forever" }}
            - --audit-retention={{ $v.auditStore.retention }}
            {{- end }}
            {{- range $v.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if $sqlite }}
          env:
            - name: USHER_AUDIT_STORE
              value: /var/lib/usher/audit.db
            {{- /* The root filesystem, with /tmp, is read-only. */}}
            - name: SQLITE_TMPDIR
              value: /var/lib/usher
          {{- end }}
          {{- with $v.auditStore.secretName }}
          env:
            - name: USHER_AUDIT_STORE
              valueFrom:
                secretKeyRef:
                  name: {{ . }}
                  key: {{ $v.auditStore.secretKey }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ $v.port }}
            - name: health
              containerPort: {{ $v.healthPort }}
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
          resources:
            {{- toYaml $v.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/usher/config
              readOnly: true
            {{- if $tlsSecret }}
            - name: tls
              mountPath: /etc/usher/tls
              readOnly: true
            {{- end }}
            {{- if $sqlite }}
            - name: audit
              mountPath: /var/lib/usher
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: kube-usher
        {{- if $tlsSecret }}
        - name: tls
          secret:
            secretName: {{ $tlsSecret }}
        {{- end }}
        {{- if $sqlite }}
        - name: audit
          persistentVolumeClaim:
            claimName: kube-usher-audit
        {{- end }}
