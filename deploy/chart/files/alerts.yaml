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
          summary: Creates were refused for want of their platform defaults ({{ $labels.cause }}).
          description: Check the Secret cozy-system/cozystack-values, and the server's access to it.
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
