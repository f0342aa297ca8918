groups:
  - name: cozy-apiserver
    rules:
      - alert: CozyApiserverDown
        expr: absent(up{job="cozy-apiserver"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of cozy-apiserver can be scraped.
          description: If none runs, applications cannot be read or changed, and no namespace can finish being deleted.
      - alert: CozyApiserverErrors
        expr: |
          sum(rate(apiserver_request_total{job="cozy-apiserver", group!="", code=~"5.."}[5m]))
            / sum(rate(apiserver_request_total{job="cozy-apiserver", group!=""}[5m])) > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests to cozy-apiserver fail.'
          description: The log has the cause of each 5xx.
      - alert: CozyApiserverSlow
        expr: |
          histogram_quantile(0.99, sum by (verb, le) (
            rate(apiserver_request_sli_duration_seconds_bucket{job="cozy-apiserver", group!=""}[5m])
          )) > 3
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One in a hundred {{ $labels.verb }} requests takes over 3 s.
          description: Look at the admission webhooks, at kube-apiserver, and at the replicas' CPU.
      - alert: CozyApiserverShedding
        expr: sum(rate(apiserver_request_terminations_total{job="cozy-apiserver", code="429"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: cozy-apiserver turns requests away at one of its limits.
          description: Find the caller in the log, add replicas, or raise the limit.
      - alert: CozyApiserverCacheStale
        expr: cozy_apiserver_cache_state{job="cozy-apiserver", state="stale"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.pod }} has lost its watch on {{ $labels.resource }}.'
          description: Requests that depend on this cache may get 503. The log says why it cannot watch.
      - alert: CozyApiserverPreflightFails
        expr: max by (check, cause, subject) (cozy_apiserver_preflight_findings{job="cozy-apiserver", status="failed"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The check {{ $labels.check }} fails for {{ $labels.subject }} ({{ $labels.cause }}).
          description: Some requests would fail. `cozy-apiserver doctor` gives the cure.
      - alert: CozyApiserverPlatformDefaultsFail
        expr: sum by (cause) (increase(cozy_apiserver_platform_default_failures_total{job="cozy-apiserver"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Creates, or requests to the defaults subresource, were refused for want of platform defaults ({{ $labels.cause }}).
          description: Check the Secret cozy-system/cozystack-values, and the server's access to it. `cozy-apiserver doctor` names the cause.
      - alert: CozyApiserverBrokenDefinition
        expr: max by (definition, reason) (cozy_apiserver_broken_definitions{job="cozy-apiserver"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The ApplicationDefinition {{ $labels.definition }} has a problem ({{ $labels.reason }}).
          description: Writes of its kind may be refused. `cozy-apiserver doctor` says what is wrong.
      - alert: CozyApiserverAdmissionBroken
        expr: max by (kind, name) (cozy_apiserver_admission_compile_errors{job="cozy-apiserver"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An expression of the {{ $labels.kind }} {{ $labels.name }} does not compile here.
          description: Unless its failurePolicy is Ignore, the writes that it matches are refused.
      - alert: CozyApiserverSharedPriorityLevel
        expr: max by (subject) (cozy_apiserver_preflight_findings{job="cozy-apiserver", cause="shared"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: cozy-apiserver shares the {{ $labels.subject }} with its callers.
          description: A burst of requests can stall everybody's. Install its FlowSchema and priority level.
      # A stall is one observation however long it lasts, so a quantile would hide it. These two count the stalls.
      - alert: CozyApiserverEventLoopSlow
        expr: |
          sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="+Inf"}[5m]))
            - sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="0.25"}[5m]))
            > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The event loop of {{ $labels.pod }} is often held for over 250 ms.
          description: Every request to that replica waits meanwhile. See whether the Pod is throttled or short of CPU.
      - alert: CozyApiserverEventLoopStalled
        expr: |
          sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="+Inf"}[15m]))
            - sum by (pod) (increase(cozy_apiserver_event_loop_delay_seconds_bucket{job="cozy-apiserver", le="2.5"}[15m]))
            > 1.5
        labels: { severity: warning }
        annotations:
          summary: The event loop of {{ $labels.pod }} was held for over 2.5 s more than once.
          description: Look in its log for the requests that ended at those times.
      # One user gets at most half of these budgets, so it takes several to fire this.
      - alert: CozyApiserverBudgetNearlyFull
        expr: |
          avg_over_time(cozy_apiserver_budget_used{job="cozy-apiserver", budget!~"namespace_bytes|heavy_reads"}[5m])
            / (cozy_apiserver_budget_limit{job="cozy-apiserver"} > 0) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.pod }} uses {{ $value | humanizePercentage }} of its budget of {{ $labels.budget }}.'
          description: When it is full, every user waits or is refused. Add replicas, or raise the limit.
      - alert: CozyApiserverBudgetQueueing
        expr: cozy_apiserver_budget_queued_requests{job="cozy-apiserver"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Requests keep waiting for the budget of {{ $labels.budget }} of {{ $labels.pod }}.
          description: If at most half of the budget is used, one user has reached their share, and others do not wait.
      - alert: CozyApiserverBudgetRejections
        expr: sum by (budget) (rate(cozy_apiserver_budget_rejections_total{job="cozy-apiserver"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The budget of {{ $labels.budget }} keeps refusing requests.
          description: Find the caller in the log. Raise the limit only if that use is intended.
      - alert: CozyApiserverNamespaceNearlyFull
        expr: |
          max(cozy_apiserver_budget_used{job="cozy-apiserver", budget="namespace_bytes"}
            / (cozy_apiserver_budget_limit{job="cozy-apiserver"} > 0)) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A namespace stores {{ $value | humanizePercentage }} of the bytes that it may.
          description: At --max-namespace-bytes its writes are refused. The server's log names the namespace.
      - alert: CozyApiserverWorkerFailures
        expr: sum by (pod) (increase(cozy_apiserver_worker_failures_total{job="cozy-apiserver"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A worker thread of {{ $labels.pod }} failed.
          description: The work on a large object that it held failed with it. The log has the cause.
      # A series starts at its first count, which `increase` does not see.
      - alert: CozyApiserverUnreadableObject
        expr: |
          sum by (resource) (
            increase(cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"}[1h]) > 0
              or (cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"} > 0
                unless cozy_apiserver_cache_unreadable_total{job="cozy-apiserver"} offset 1h)
          )
        labels: { severity: warning }
        annotations:
          summary: An object of {{ $labels.resource }} cannot be read.
          description: Lists show only its metadata. The log names it. Correct or delete the object that it is stored in.
