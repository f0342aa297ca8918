image:
  # Where you pushed the Dockerfile's default target.
  repository: cozy-apiserver
  # Empty means the chart's appVersion. A digest may follow: 0.2.0@sha256:...
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Each gets an APIService, and the permissions that it needs.
groups: [apps, core, sdn]

# More flags of the server, without their dashes, such as `spec-validation: warn`.
flags: {}
env: []

flowControl:
  # A FlowSchema and a priority level for the server's account. Without them, one tenant's burst stalls all requests.
  enabled: true
  # The level's nominalConcurrencyShares. Empty means 40, beside the 245 of Kubernetes' built-in levels.
  shares:

applicationDefaults:
  # Fills any kind from the key application-defaults.yaml of the Secret cozy-system/cozystack-values. Every create then
  # reads that Secret, and fails if it cannot.
  enabled: false

criticalResources:
  # Installs the CriticalResource CRD, and lets the server keep its webhook configuration.
  enabled: false

tls:
  # A kubernetes.io/tls Secret for RELEASE.NAMESPACE.svc. Empty has cert-manager issue one.
  secretName: ''
  # The PEM certificate of that Secret's CA. Empty reads the Secret's ca.crt, which `helm template` cannot do.
  caBundle: ''
  # For cert-manager: an issuer that fills ca.crt, such as {kind: ClusterIssuer, name: internal}. Empty makes a CA.
  issuerRef: {}

rbac:
  # More rules for the server's account: get, list and watch on each paramKind of your admission policies, and get
  # and list on each type that your CriticalResources name.
  extraRules: []
  # Lets the server read and write the Secrets of cozy-system, where replicas record their claims on a Tenant's quota.
  # The group core includes that.
  quotaClaims: false
  # The plurals whose platform defaults Cozystack's tenant admins may refresh. A refresh is an edit, so these are the
  # ones that the role cozy:tenant:admin may edit in Cozystack of August 2026, or in 1.7.
  tenantAdminRefresh:
    - buckets
    - clickhouses
    - foos
    - foundationdbs
    - harbors
    - httpcaches
    - infos
    - kafkas
    - kuberneteses
    - mariadbs
    - mongodbs
    - natses
    - openbaos
    - opensearches
    - postgreses
    - qdrants
    - rabbitmqs
    - redises
    - seaweedfses
    - tcpbalancers
    - valkeys
    - virtualmachines
    - virtualprivateclouds
    - vmdisks
    - vminstances
    - vpns
  # The plurals that the same ClusterRole lets them scale, and restore from their history. If it is not set, they are
  # those of tenantAdminRefresh that are also in the list as it is shipped. With both empty, there is no ClusterRole.
  # tenantAdminEdit: [postgreses]

monitoring:
  # A ServiceMonitor, with an account that may read /metrics and nothing else.
  enabled: false
  # With it, a PrometheusRule.
  alerts: true
  interval: 30s
  # For both objects, if your Prometheus selects them by label.
  labels: {}

containerPort: 8443
servicePort: 443

# How long a stopping replica goes on serving, while the Service's endpoints drop it.
shutdownDelaySeconds: 5

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# No CPU limit: a throttled replica delays every request.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

# While no replica runs, no namespace in the cluster can finish being deleted.
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
affinity: {}
# Empty prefers different nodes and different zones.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
