# Written by "npm run generate" from hack/generate/cozystack-extras.ts. Do not edit.
#
# Two features are turned on by a variable of Cozystack's Deployment. The second needs the component critical-resources.
#
#   kubectl -n cozy-system set env deployment/cozystack-api COZY_APISERVER_APPLICATION_DEFAULTS=true
#   kubectl -n cozy-system set env deployment/cozystack-api COZY_APISERVER_CRITICAL_RESOURCES=true
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  labels:
    app.kubernetes.io/component: flow-control
    app.kubernetes.io/name: cozy-apiserver
  name: cozystack-api
spec:
  limited:
    lendablePercent: 0
    limitResponse:
      queuing:
        handSize: 6
        queueLengthLimit: 100
        queues: 128
      type: Queue
    nominalConcurrencyShares: 40
  type: Limited
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/component: flow-control
    app.kubernetes.io/name: cozy-apiserver
  name: cozystack-api
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 600
  priorityLevelConfiguration:
    name: cozystack-api
  rules:
    - nonResourceRules:
        - nonResourceURLs:
            - '*'
          verbs:
            - '*'
      resourceRules:
        - apiGroups:
            - '*'
          clusterScope: true
          namespaces:
            - '*'
          resources:
            - '*'
          verbs:
            - '*'
      subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: cozystack-api
            namespace: cozy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: rbac
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-extras
rules:
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
    verbs:
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - apiregistration.k8s.io
    resourceNames:
      - v1alpha1.apps.cozystack.io
    resources:
      - apiservices
    verbs:
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: rbac
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-extras
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cozy-apiserver-extras
subjects:
  - kind: ServiceAccount
    name: cozystack-api
    namespace: cozy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: rbac
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-extras-in-default
rules:
  - apiGroups:
      - ''
    resources:
      - events
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: rbac
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-extras-in-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cozy-apiserver-extras-in-default
subjects:
  - kind: ServiceAccount
    name: cozystack-api
    namespace: cozy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: tenant-admin
    app.kubernetes.io/name: cozy-apiserver
    rbac.cozystack.io/aggregate-to-tenant-admin: 'true'
  name: cozy-apiserver-tenant-admin
rules:
  - apiGroups:
      - apps.cozystack.io
    resources:
      - buckets/defaults
      - clickhouses/defaults
      - foos/defaults
      - foundationdbs/defaults
      - harbors/defaults
      - httpcaches/defaults
      - infos/defaults
      - kafkas/defaults
      - kuberneteses/defaults
      - mariadbs/defaults
      - mongodbs/defaults
      - natses/defaults
      - openbaos/defaults
      - opensearches/defaults
      - postgreses/defaults
      - qdrants/defaults
      - rabbitmqs/defaults
      - redises/defaults
      - seaweedfses/defaults
      - tcpbalancers/defaults
      - valkeys/defaults
      - virtualmachines/defaults
      - virtualprivateclouds/defaults
      - vmdisks/defaults
      - vminstances/defaults
      - vpns/defaults
    verbs:
      - create
      - get
  - apiGroups:
      - apps.cozystack.io
    resources:
      - buckets/history
      - clickhouses/history
      - foos/history
      - foundationdbs/history
      - harbors/history
      - httpcaches/history
      - infos/history
      - kafkas/history
      - kuberneteses/history
      - mariadbs/history
      - mongodbs/history
      - natses/history
      - openbaos/history
      - opensearches/history
      - postgreses/history
      - qdrants/history
      - rabbitmqs/history
      - redises/history
      - seaweedfses/history
      - tcpbalancers/history
      - valkeys/history
      - virtualmachines/history
      - virtualprivateclouds/history
      - vmdisks/history
      - vminstances/history
      - vpns/history
    verbs:
      - create
      - get
  - apiGroups:
      - apps.cozystack.io
    resources:
      - buckets/scale
      - clickhouses/scale
      - foos/scale
      - foundationdbs/scale
      - harbors/scale
      - httpcaches/scale
      - infos/scale
      - kafkas/scale
      - kuberneteses/scale
      - mariadbs/scale
      - mongodbs/scale
      - natses/scale
      - openbaos/scale
      - opensearches/scale
      - postgreses/scale
      - qdrants/scale
      - rabbitmqs/scale
      - redises/scale
      - seaweedfses/scale
      - tcpbalancers/scale
      - valkeys/scale
      - virtualmachines/scale
      - virtualprivateclouds/scale
      - vmdisks/scale
      - vminstances/scale
      - vpns/scale
    verbs:
      - get
      - patch
      - update
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/component: critical-resources
    app.kubernetes.io/name: cozy-apiserver
  name: criticalresources.protection.cozystack.io
spec:
  group: protection.cozystack.io
  names:
    kind: CriticalResource
    listKind: CriticalResourceList
    plural: criticalresources
    singular: criticalresource
  scope: Cluster
  versions:
    - additionalPrinterColumns:
        - jsonPath: .spec.resource.resource
          name: Resource
          type: string
        - jsonPath: .spec.resource.namespace
          name: In Namespace
          type: string
        - jsonPath: .spec.resource.name
          name: Object
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .status.state
          name: State
          type: string
        - jsonPath: .status.blockedBy
          name: Blocked By
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Keeps an object, and its namespace, from being deleted before the objects that need it.
          properties:
            spec:
              properties:
                deletionBlockers:
                  description: The resource cannot be deleted while any of these stands. It never blocks itself.
                  items:
                    properties:
                      finalizer:
                        description: Blocks while any object of this resource, in any namespace, carries the finalizer.
                        properties:
                          finalizerName:
                            description: The finalizer, such as db.example.com/cleanup.
                            maxLength: 317
                            minLength: 1
                            type: string
                          group:
                            default: ''
                            description: The API group. Empty for the core group.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          resource:
                            description: The plural, in lower case, such as deployments.
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                          - resource
                          - finalizerName
                        type: object
                      specificResource:
                        description: Blocks while this object exists.
                        properties:
                          group:
                            default: ''
                            description: The API group. Empty for the core group.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 317
                            pattern: ^(\.{0,2}[^./%]|\.{3})[^/%]*$
                            type: string
                          namespace:
                            description: Left out for a cluster-scoped object.
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                            type: string
                          resource:
                            description: The plural, in lower case, such as deployments.
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                          - resource
                          - name
                        type: object
                      type:
                        description: Which of the two other fields is set.
                        enum:
                          - SpecificResource
                          - Finalizer
                        type: string
                    required:
                      - type
                    type: object
                    x-kubernetes-validations:
                      - message: specificResource must be set if the type is SpecificResource, and only then
                        rule: (self.type == 'SpecificResource') == has(self.specificResource)
                      - message: finalizer must be set if the type is Finalizer, and only then
                        rule: (self.type == 'Finalizer') == has(self.finalizer)
                  maxItems: 100
                  type: array
                  x-kubernetes-list-type: atomic
                released:
                  default: false
                  description: True ends the protection, so that this object can be deleted.
                  type: boolean
                resource:
                  description: The object to protect.
                  properties:
                    group:
                      default: ''
                      description: The API group. Empty for the core group.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 317
                      pattern: ^(\.{0,2}[^./%]|\.{3})[^/%]*$
                      type: string
                    namespace:
                      description: Left out for a cluster-scoped object.
                      maxLength: 63
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      type: string
                    resource:
                      description: The plural, in lower case, such as deployments.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                    - resource
                    - name
                  type: object
                  x-kubernetes-validations:
                    - fieldPath: .group
                      message: no webhook is asked about admission configuration
                      rule: self.group != 'admissionregistration.k8s.io'
              required:
                - resource
              type: object
              x-kubernetes-validations:
                - fieldPath: .deletionBlockers
                  message: a deadlock, since the resource's own namespace cannot go before the resource
                  reason: FieldValueForbidden
                  rule: "!has(self.resource.__namespace__) || !has(self.deletionBlockers) || !self.deletionBlockers.exists(b, has(b.specificResource) && b.specificResource.group == '' && b.specificResource.resource == 'namespaces' && b.specificResource.name == self.resource.__namespace__)"
            status:
              description: What the server saw a few seconds ago. A delete is always judged afresh.
              properties:
                blockedBy:
                  description: The first blocker, and how many more there are.
                  type: string
                blockers:
                  description: The blockers that stand.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                conditions:
                  description: Ready is true if the spec is valid and the webhook configuration is up to date.
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        format: int64
                        type: integer
                      reason:
                        type: string
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  format: int64
                  type: integer
                state:
                  description: Blocked, Deletable (no blocker stands), Absent (the resource does not exist) or Released.
                  type: string
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: critical-resources
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-critical-resources
rules:
  - apiGroups:
      - protection.cozystack.io
    resources:
      - criticalresources
    verbs:
      - list
      - watch
  - apiGroups:
      - protection.cozystack.io
    resources:
      - criticalresources/status
    verbs:
      - update
  - apiGroups:
      - apiregistration.k8s.io
    resources:
      - apiservices
    verbs:
      - list
      - watch
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - validatingwebhookconfigurations
    verbs:
      - create
  - apiGroups:
      - admissionregistration.k8s.io
    resourceNames:
      - cozy-apiserver-critical-resources
    resources:
      - validatingwebhookconfigurations
    verbs:
      - update
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: critical-resources
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-critical-resources
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cozy-apiserver-critical-resources
subjects:
  - kind: ServiceAccount
    name: cozystack-api
    namespace: cozy-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
  namespace: cozy-system
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: cozy-apiserver-metrics
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
  namespace: cozy-system
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
rules:
  - nonResourceURLs:
      - /metrics
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cozy-apiserver-metrics
subjects:
  - kind: ServiceAccount
    name: cozy-apiserver-metrics
    namespace: cozy-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
  namespace: cozy-system
spec:
  clusterIP: None
  ports:
    - name: https
      port: 443
      targetPort: https
  selector:
    app: cozystack-api
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
  namespace: cozy-system
spec:
  endpoints:
    - authorization:
        credentials:
          key: token
          name: cozy-apiserver-metrics
      interval: 30s
      port: https
      scheme: https
      tlsConfig:
        ca:
          secret:
            key: ca.crt
            name: cozystack-api-cert
        serverName: cozystack-api.cozy-system.svc
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/component: monitoring
      app.kubernetes.io/name: cozy-apiserver
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: cozy-apiserver
  name: cozy-apiserver-metrics
  namespace: cozy-system
spec:
  groups:
    - name: cozy-apiserver
      rules:
        - alert: CozyApiserverDown
          annotations:
            description: If none runs, applications cannot be read or changed, and no namespace can finish being deleted.
            summary: No replica of cozy-apiserver can be scraped.
          expr: absent(up{job="cozy-apiserver"} == 1)
          for: 5m
          labels:
            severity: critical
        - alert: CozyApiserverErrors
          annotations:
            description: The log has the cause of each 5xx.
            summary: '{{ $value | humanizePercentage }} of the requests to cozy-apiserver fail.'
          expr: |
            sum(rate(apiserver_request_total{job="cozy-apiserver", group!="", code=~"5.."}[5m]))
              / sum(rate(apiserver_request_total{job="cozy-apiserver", group!=""}[5m])) > 0.05
          for: 10m
          labels:
            severity: critical
        - alert: CozyApiserverSlow
          annotations:
            description: Look at the admission webhooks, at kube-apiserver, and at the replicas' CPU.
            summary: One in a hundred {{ $labels.verb }} requests takes over 3 s.
          expr: |
            histogram_quantile(0.99, sum by (verb, le) (
              rate(apiserver_request_sli_duration_seconds_bucket{job="cozy-apiserver", group!=""}[5m])
            )) > 3
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverShedding
          annotations:
            description: Find the caller in the log, add replicas, or raise the limit.
            summary: cozy-apiserver turns requests away at one of its limits.
          expr: sum(rate(apiserver_request_terminations_total{job="cozy-apiserver", code="429"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverCacheStale
          annotations:
            description: Requests that depend on this cache may get 503. The log says why it cannot watch.
            summary: '{{ $labels.pod }} has lost its watch on {{ $labels.resource }}.'
          expr: cozy_apiserver_cache_state{job="cozy-apiserver", state="stale"} == 1
          for: 5m
          labels:
            severity: warning
        - alert: CozyApiserverPreflightFails
          annotations:
            description: Some requests would fail. `cozy-apiserver doctor` gives the cure.
            summary: The check {{ $labels.check }} fails for {{ $labels.subject }} ({{ $labels.cause }}).
          expr: max by (check, cause, subject) (cozy_apiserver_preflight_findings{job="cozy-apiserver", status="failed"}) > 0
          for: 5m
          labels:
            severity: warning
        - alert: CozyApiserverPlatformDefaultsFail
          annotations:
            description: Check the Secret cozy-system/cozystack-values, and the server's access to it. `cozy-apiserver doctor` names the cause.
            summary: Creates, or requests to the defaults subresource, were refused for want of platform defaults ({{ $labels.cause }}).
          expr: sum by (cause) (increase(cozy_apiserver_platform_default_failures_total{job="cozy-apiserver"}[15m])) > 0
          labels:
            severity: warning
        - alert: CozyApiserverBrokenDefinition
          annotations:
            description: Writes of its kind may be refused. `cozy-apiserver doctor` says what is wrong.
            summary: The ApplicationDefinition {{ $labels.definition }} has a problem ({{ $labels.reason }}).
          expr: max by (definition, reason) (cozy_apiserver_broken_definitions{job="cozy-apiserver"}) > 0
          for: 5m
          labels:
            severity: warning
        - alert: CozyApiserverAdmissionBroken
          annotations:
            description: Unless its failurePolicy is Ignore, the writes that it matches are refused.
            summary: An expression of the {{ $labels.kind }} {{ $labels.name }} does not compile here.
          expr: max by (kind, name) (cozy_apiserver_admission_compile_errors{job="cozy-apiserver"}) > 0
          for: 5m
          labels:
            severity: warning
        - alert: CozyApiserverSharedPriorityLevel
          annotations:
            description: A burst of requests can stall everybody's. Install its FlowSchema and priority level.
            summary: cozy-apiserver shares the {{ $labels.subject }} with its callers.
          expr: max by (subject) (cozy_apiserver_preflight_findings{job="cozy-apiserver", cause="shared"}) > 0
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverEventLoopSlow
          annotations:
            description: Every request to that replica waits meanwhile. See whether the Pod is throttled or short of CPU.
            summary: The event loop of {{ $labels.pod }} is often held for over 250 ms.
          expr: |
            sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="+Inf"}[5m]))
              - sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="0.25"}[5m]))
              > 10
          for: 10m
          labels:
            severity: warning
        - alert: CozyApiserverEventLoopStalled
          annotations:
            description: Look in its log for the requests that ended at those times.
            summary: The event loop of {{ $labels.pod }} was held for over 2.5 s more than once.
          expr: |
            sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="+Inf"}[15m]))
              - sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="2.5"}[15m]))
              > 1.5
          labels:
            severity: warning
        - alert: CozyApiserverBudgetNearlyFull
          annotations:
            description: When it is full, every user waits or is refused. Add replicas, or raise the limit.
            summary: '{{ $labels.pod }} uses {{ $value | humanizePercentage }} of its budget of {{ $labels.budget }}.'
          expr: |
            avg_over_time(cozy_apiserver_budget_used{job="cozy-apiserver", budget!~"namespace_bytes|heavy_reads"}[5m])
              / (cozy_apiserver_budget_limit{job="cozy-apiserver"} > 0) > 0.8
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverBudgetQueueing
          annotations:
            description: If at most half of the budget is used, one user has reached their share, and others do not wait.
            summary: Requests keep waiting for the budget of {{ $labels.budget }} of {{ $labels.pod }}.
          expr: cozy_apiserver_budget_queued_requests{job="cozy-apiserver"} > 0
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverBudgetRejections
          annotations:
            description: Find the caller in the log. Raise the limit only if that use is intended.
            summary: The budget of {{ $labels.budget }} keeps refusing requests.
          expr: sum by (budget) (rate(cozy_apiserver_budget_rejections_total{job="cozy-apiserver"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverNamespaceNearlyFull
          annotations:
            description: At --max-namespace-bytes its writes are refused. The server's log names the namespace.
            summary: A namespace stores {{ $value | humanizePercentage }} of the bytes that it may.
          expr: |
            max(cozy_apiserver_budget_used{job="cozy-apiserver", budget="namespace_bytes"}
              / (cozy_apiserver_budget_limit{job="cozy-apiserver"} > 0)) > 0.8
          for: 15m
          labels:
            severity: warning
        - alert: CozyApiserverWorkerFailures
          annotations:
            description: The work on a large object that it held failed with it. The log has the cause.
            summary: A worker thread of {{ $labels.pod }} failed.
          expr: sum by (pod) (increase(cozy_apiserver_worker_failures_total{job="cozy-apiserver"}[15m])) > 0
          labels:
            severity: warning
        - alert: CozyApiserverUnreadableObject
          annotations:
            description: Lists show only its metadata. The log names it. Correct or delete the object that it is stored in.
            summary: An object of {{ $labels.resource }} cannot be read.
          expr: |
            sum by (resource) (
              increase(cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"}[1h]) > 0
                or (cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"} > 0
                  unless cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"} offset 1h)
            )
          labels:
            severity: warning
