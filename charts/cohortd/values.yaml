# enforce: status and admission.
# audit:   status only.
# shadow:  metrics only, under a read-only role, safe beside Kueue. Install it with --skip-crds.
mode: enforce

# Kueue's Configuration, as in its file: see docs/configuration.md. The chart still sets the namespace, the Lease's name
# and the ports. fairSharing and podsReady below win over it if they are set, and multikueue fills in what it leaves out.
config: {}
# For the roles: the plural of each of its external frameworks that is not the kind with an s, such as Policy: policies.
externalFrameworkPlurals: {}

# More kinds of job to queue, as in docs/job-kinds.md. The chart adds their roles.
jobKinds: []

# Order and preempt by weighted share.
fairSharing: false

# Holds labelled jobs and pods back until they are admitted. Served in enforce mode only.
webhook:
  enabled: true
  port: 9443

# Kueue's visibility API, and answers for people who may read only their own namespace. Needs the webhook.
# It is off because Kubernetes deletes no namespace while any aggregated API is down: see docs/visibility.md.
visibility:
  enabled: false
  port: 8082

# With a timeout, such as 5m, a job whose pods are not all ready by then is evicted and requeued.
podsReady:
  timeout: ""
  backoff: 60s
  retries: 5

multikueue:
  # capacity: first to a worker where the job fits now. all-at-once: to every worker. incremental: to three more
  # every five minutes. external: to those that another controller nominates.
  dispatch: capacity
  workerLostTimeout: 15m
  # Managers that share a worker must each have their own.
  origin: multikueue

# The Namespace label that names a cohort. Rancher users set field.cattle.io/projectId.
namespaceLabel: cohortd.io/cohort

logging:
  level: info  # debug, info, warn or error
  format: text  # text or json

# More flags for cohortd, such as --status-qps=100.
extraArgs: []
# More environment variables, such as HTTPS_PROXY, as in a container's `env`.
extraEnv: []

# Secrets in the release's namespace, each mounted at /etc/multikueue/kubeconfigs/NAME/, for MultiKueueClusters with
# locationType: Path. Those with locationType: Secret need no mount.
workerKubeconfigSecrets: []

# No image is published. Build one from the Dockerfile, and push it or load it onto the nodes.
image:
  repository: localhost/cohortd
  tag: ""  # the chart's appVersion if empty
  digest: ""  # goes before the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads and the others stand by. Shadow mode has no leader, and always runs one.
replicas: 2

# /metrics, /healthz and /readyz.
httpPort: 8080

# Enough for 150,000 pods and 15,000 waiting Jobs. There is no memory limit, because memory follows those.
resources:
  requests:
    cpu: 100m
    memory: 128Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# If empty, the replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []

serviceAccount:
  annotations: {}

# Made when there is more than one replica.
podDisruptionBudget:
  enabled: true

# The ClusterRoles NAME-view and NAME-edit, for people. Not made in shadow mode.
userRoles:
  enabled: true
  # Add NAME-view to the built-in view, edit and admin roles.
  aggregateToView: true

# These two need the Prometheus Operator's CRDs. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with grafana.json, labelled grafana_dashboard: "1" for Grafana's sidecar. These labels go on top.
grafanaDashboard:
  enabled: false
  labels: {}
  annotations: {}
