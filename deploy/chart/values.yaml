image:
  # A placeholder: no image is published. Build the Containerfile, and name your copy here.
  repository: rehook.example/rehook
  # The chart's appVersion if empty.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in rehook-system.
  pullSecrets: []

# One Deployment each. "" serves the Plugins that name no shard.
shards: [""]
# For each shard. One leads, and the others stand by with every module compiled.
replicas: 2

# Calls and compiles share three quarters of the memory limit, and wait for it. The rest is for the caches.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 2Gi
compileMemoryMiB: 4096

cache:
  # Compiled code, modules, artifacts and git are each trimmed to 1 GiB. A Pod that passes this limit is evicted.
  sizeLimit: 8Gi

http:
  # "[::]" for IPv6.
  address: 0.0.0.0
  port: 8080
# The plugins' admission and conversion hooks, behind a Service for each shard. They listen on http.address.
webhooks:
  enabled: true
  port: 9443
log:
  format: text
  filter: info
# Where traces go, as OTLP over HTTP.
otlpEndpoint: ""

# More flags of `rehook run`, and the variables and files that they need.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Added to runAsNonRoot and the default seccomp profile. On OpenShift, which chooses the user, set this to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

podDisruptionBudget:
  enabled: true
service:
  enabled: false
# These two need the Prometheus Operator's CRDs. A ServiceMonitor brings the Service with it.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap that Grafana's sidecar finds by its label.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# For `helm template` only: `helm install` needs rehook-system before it can create anything.
renderSystemNamespace: false
