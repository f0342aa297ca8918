# A health check for every kind of application, as a patch of Argo CD's settings:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/argocd-cm.yaml
#
# Only the key resource.customizations allows a wildcard. The patch replaces that key, so if you have one, add this
# entry to it instead.
data:
  resource.customizations: |
    "apps.cozystack.io/*":
      health.lua: |
        local status = obj.status or {}

        local function health(state, message)
          return { status = state, message = message or "" }
        end

        -- A summary has no conditions, and its status already allows for the generation.
        if obj.kind == "ApplicationSummary" then
          if status.reason == "Suspended" then
            return health("Suspended", status.message)
          end
          if status.ready == "True" and (status.workloadsReady or "True") ~= "True" then
            return health("Progressing", "The workloads are not ready")
          end
          local states = { True = "Healthy", False = "Degraded" }
          return health(states[status.ready] or "Progressing", status.message)
        end

        local conditions = {}
        for _, condition in ipairs(status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local ready = conditions.Ready or {}
        local suspended = conditions.Suspended or {}
        local stalled = conditions.Stalled or {}
        local workloads = conditions.WorkloadsReady or { status = "True" }
        local generation = obj.metadata.generation or 1

        local function isCurrent(part)
          return (part.observedGeneration or generation) >= generation
        end

        if suspended.status == "True" then
          return health("Suspended", suspended.message)
        end
        -- The failure of an older spec must not fail the sync that repairs it.
        if ready.status == "False" and isCurrent(ready) then
          -- Flux goes on by itself once the dependency is ready.
          return health(ready.reason == "DependencyNotReady" and "Progressing" or "Degraded", ready.message)
        end
        if stalled.status == "True" and isCurrent(stalled) then
          return health("Degraded", stalled.message)
        end
        if ready.status == "Unknown" then
          return health("Progressing", ready.message)
        end
        if ready.status ~= "True" or not isCurrent(ready) or not isCurrent(status) then
          return health("Progressing", "Waiting for Flux to apply generation " .. generation)
        end
        -- Workloads are also down while they start, and Degraded would fail the sync.
        if workloads.status ~= "True" then
          return health("Progressing", workloads.message)
        end
        return health("Healthy", ready.message)
