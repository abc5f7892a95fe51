# For a parent chart that names `kube-usher.enabled` as the dependency's condition.
enabled: true

# No image is published: build one with the Dockerfile, push it, and name it here.
image:
  repository: kube-usher
  # Default: the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# The settings file: see docs/settings.md. Pods take up a change without a restart.
settings: {}

# ValidatingAdmissionPolicy files by name, as in `--set-file policies.NAME=FILE`. See docs/policies.md.
policies: {}

# The resource name of an owner kind that is not its regular English plural, such as `Chassis.example.com: chassis`.
ownerResources: {}

# Refuse writes while the webhook cannot answer, except for Pods, DaemonSets, and Jobs in kube-system.
failClosed: false

# Namespaced objects are sent to the webhook only from namespaces that match. Its own namespace never does.
namespaceSelector: {}

# Annotations for both webhook configurations.
webhookAnnotations: {}

# Of both pods, and of the webhook's Service. Private GKE lets the API server through to 10250.
port: 10250
healthPort: 8080

# For clusters whose API server cannot reach pod addresses. Needs another port, since the kubelet has 10250.
# The audit pod then takes port + 1 and healthPort + 1.
hostNetwork: false

tls:
  # builtin: the webhook issues and rotates its own. cert-manager: it does. secret: you do.
  source: builtin
  # For cert-manager. Default: a self-signed CA made for this purpose.
  issuerRef: {}
  # For secret: a Secret with tls.crt and tls.key, and the PEM of the CA that signed it.
  secretName: ""
  caBundle: ""

# The PEM of a CA. When set, the API server must present a client certificate from it.
clientCa: ""

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call the webhook, such as `- ipBlock: {cidr: 10.0.0.0/28}`. Required when enabled.
  apiServer: []
  # Peers that may read the metrics. Default: any.
  metrics: []

# The pod kube-usher-audit, which keeps the audit trail: in SQLite on a volume, or in PostgreSQL if secretName is set.
auditStore:
  # Without it, records last only as long as the cluster keeps the pods' logs.
  enabled: true
  # Days or weeks, such as 90d. Older records are removed.
  retention: forever
  # The volume. Its claim outlives an uninstall.
  sqlite:
    size: 5Gi
    # Default: the cluster's default storage class.
    storageClassName: ""
    # Leave this true while upgrading from 0.1.0 with SQLite: the audit pod then waits for the old pod to free the claim.
    enabled: false
  # A Secret that holds a postgres:// URL.
  secretName: ""
  secretKey: url
  # A Secret that holds the CA of PostgreSQL's certificate.
  caSecretName: ""
  caSecretKey: ca.crt
  resources:
    requests:
      cpu: 50m
      memory: 200Mi
    limits:
      memory: 512Mi
  # Added to the audit container and its pod, for a database proxy or a client certificate.
  extraArgs: []
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []
  extraContainers: []

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 512Mi

# Default: a class of our own, just below the system's.
priorityClassName: ""

# How long a stopping pod goes on answering, while the Service stops sending to it.
shutdownDelaySeconds: 10

# For both pods, except that the audit pod takes only the nodeAffinity of affinity.
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# Merged over the defaults, which pass the restricted Pod Security level.
podSecurityContext: {}

# Added to the webhook's container and pod, in Kubernetes' own form.
extraArgs: []
extraEnv: []
extraVolumeMounts: []
extraVolumes: []
extraContainers: []
