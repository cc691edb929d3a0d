image:
  # No image is published: build one with "make image", push it, and name it here.
  repository: kiln-manager
  # The default is the chart's appVersion.
  tag: ""
  # sha256:... Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in Kiln's namespace.
  pullSecrets: []

# The namespaces that Kiln works in, which must exist. Empty means all. With a list, the manager
# gets Roles there in place of most of its ClusterRole, and the rules that hold workloads act only there.
namespaces: []

# Several managers that share the releases and policies by their labels, each with its own Deployment
# and lease. Every object must match exactly one selector. Empty means one manager for all.
#   - {name: blue, selector: shard=blue}
#   - {name: rest, selector: shard!=blue}
shards: []

admission:
  # How the rules that hold workloads are enforced. Policy: inside the API server, which needs
  # Kubernetes 1.36. Webhook: by the manager. Auto asks the cluster; "helm template" cannot, so name one there.
  form: Auto
  # The port of the webhook, on the pod and on its Service. The API server must be able to reach it.
  webhookPort: 9443

# The host names (*.example.com matches all below it), addresses and CIDRs that checks, notifications and the
# kubeconfigs of other clusters may connect to. Empty allows all but link-local and cloud metadata addresses.
allowedDestinations: []

checks:
  # Such a list for checks and notifications alone, pods included. For them it takes the place of the one above.
  allowedDestinations: []

uninstall:
  # What "helm uninstall" does about unfinished releases and held workloads.
  #   Refuse:   names them and changes nothing.
  #   Rollback: rolls the releases back first. Refuses if a workload would still be held.
  #   HandOver: stops the releases, and each workload's own controller rolls out its template, with no gates.
  unfinished: Refuse
  # How long to wait for releases to end. Keep it below Helm's own --timeout, which is 5 minutes.
  timeoutSeconds: 240

rbac:
  # Give the verb approve on batchreleases to the built-in edit and admin roles. Without this, bind
  # the ClusterRole kiln-approve to those who may approve.
  editorsApprove: true
  # Let the manager work while the policies that check the rights of a release's author are missing.
  # Whoever may write a release then has the manager's rights.
  allowMissingPolicies: false
  # Let the manager create and delete Secrets, which spec.config.secrets of a policy needs.
  copySecrets: false

# For a cluster whose workloads are released by a Kiln in another cluster.
remote:
  # Create the ServiceAccount kiln-remote, with the rights that the other Kiln's kubeconfig needs.
  enabled: false
  # Other users and groups to give those rights, as RBAC subjects.
  subjects: []
  # Install just that and the admission rules: no CRDs and no manager. Needs the Policy form.
  rulesOnly: false

metrics:
  # Serve Prometheus metrics over plain HTTP, behind the Service kiln-metrics.
  enabled: true
  # These two need the Prometheus Operator's CRDs. The labels are for Prometheus to select them by.
  serviceMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap with Kiln's Grafana dashboard, for Grafana's sidecar to load.
  dashboard:
    enabled: false
    # Where the sidecar looks. Empty is Kiln's own namespace.
    namespace: ""
    # These are added to grafana_dashboard: "1", or replace its value.
    labels: {}
    # Such as the sidecar's folder annotation.
    annotations: {}

# Pods for each manager. One leads; all serve the webhook.
replicas: 2
# How long after a leader dies another takes over.
leaseSeconds: 15
# debug, info or error.
logLevel: info
# Memory grows with the number of workloads, and of the pods being released.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
# More arguments and environment variables for the manager, such as HTTPS_PROXY.
# GOMEMLIMIT is the memory limit, unless it is given here.
extraArgs: []
env: []

# These apply to the uninstall Job's pod too.
podLabels: {}
podAnnotations: {}
# On OpenShift, which chooses the user, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
