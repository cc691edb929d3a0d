# Health checks and actions for Kiln's kinds. Paste the keys into argocd-cm, or:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/argocd-cm.yaml
# The scripts use only the libraries that Argo CD opens by default.
data:
  resource.customizations.health.release.kiln.dev_BatchRelease: |
    local status = obj.status or {}
    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Kiln to see this generation"}
    end
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
    end
    local health = "Progressing"
    if holds.Stalled then
      health = "Degraded"
    elseif holds.Waiting then
      health = "Suspended"
    elseif holds.Ready then
      health = "Healthy"
    end
    local message = status.message
    if health == "Suspended" and message ~= nil and status.freeze == nil and status.next ~= nil and status.next[1] ~= nil then
      message = message .. "; run: " .. status.next[1].command
    end
    return {status = health, message = message}

  resource.customizations.health.release.kiln.dev_ReleasePolicy: &byConditions |
    local status = obj.status or {}
    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Kiln to see this generation"}
    end
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
    end
    local health = "Progressing"
    if holds.Stalled then
      health = "Degraded"
    elseif holds.Waiting then
      health = "Suspended"
    elseif holds.Ready then
      health = "Healthy"
    end
    return {status = health, message = status.message}

  resource.customizations.health.release.kiln.dev_ClusterReleasePolicy: *byConditions
  resource.customizations.health.release.kiln.dev_ReleaseClass: *byConditions
  resource.customizations.health.release.kiln.dev_ReleaseFreeze: *byConditions

  # Argo CD runs an action whether or not discovery has disabled it, so each one checks for itself.
  resource.customizations.actions.release.kiln.dev_BatchRelease: |
    discovery.lua: |
      local spec, status = obj.spec, obj.status or {}
      local running = status.phase ~= "Finished"
      local steerable = running and spec.cancel == nil and (status.ending == nil or status.ending.reason == "Released")
      -- A status from before the last action would offer that action again.
      local current = steerable and status.observedGeneration == obj.metadata.generation
      local batches = status.batches or {}
      local failed = current and #batches > 0 and batches[#batches].result == "Failed"
      return {
        approve = {disabled = not (current and status.waitingFor ~= nil)},
        promote = {disabled = not steerable or spec.promote == true},
        pause = {disabled = not steerable or spec.paused == true},
        resume = {disabled = not steerable or spec.paused ~= true},
        retry = {disabled = not failed},
        skip = {disabled = not failed},
        cancel = {disabled = not running or spec.cancel ~= nil},
        stop = {disabled = not running or spec.cancel == "Stop"},
      }
    definitions:
    - name: approve
      action.lua: |
        local status = obj.status or {}
        if status.waitingFor ~= nil and status.observedGeneration == obj.metadata.generation then
          obj.spec.approved = {batch = status.waitingFor.batch, gate = status.waitingFor.gate}
        end
        return obj
    - name: promote
      action.lua: |
        obj.spec.promote = true
        return obj
    - name: pause
      action.lua: |
        obj.spec.paused = true
        return obj
    - name: resume
      action.lua: |
        obj.spec.paused = nil
        return obj
    - name: retry
      action.lua: |
        local batches = (obj.status or {}).batches or {}
        if #batches > 0 and batches[#batches].result == "Failed" and obj.status.observedGeneration == obj.metadata.generation then
          obj.spec.retries = (obj.spec.retries or 0) + 1
        end
        return obj
    - name: skip
      action.lua: |
        local batches = (obj.status or {}).batches or {}
        if #batches > 0 and batches[#batches].result == "Failed" and obj.status.observedGeneration == obj.metadata.generation then
          obj.spec.skip = obj.spec.skip or {}
          table.insert(obj.spec.skip, batches[#batches].number)
        end
        return obj
    - name: cancel
      action.lua: |
        obj.spec.cancel = obj.spec.cancel or "Rollback"
        return obj
    - name: stop
      action.lua: |
        obj.spec.cancel = "Stop"
        return obj

  # An action can patch only its own object. A policy's releases are beneath it in the tree, and are steered there.
  resource.customizations.actions.release.kiln.dev_ReleasePolicy: |
    discovery.lua: |
      local waits = false
      for _, workload in ipairs((obj.status or {}).workloads or {}) do
        waits = waits or workload.state == "Rejected" or workload.state == "Stopped" or workload.state == "Refused" or workload.state == "Bypassed"
      end
      return {retry = {disabled = not waits}}
    definitions:
    # Releases the templates that wait for a person, with the strategy that the policy would give them.
    - name: retry
      action.lua: |
        local targets = {}
        for _, workload in ipairs((obj.status or {}).workloads or {}) do
          local waits = workload.state == "Rejected" or workload.state == "Stopped" or workload.state == "Refused" or workload.state == "Bypassed"
          if waits and (obj.spec.selector == nil or #targets == 0) then
            table.insert(targets, {apiVersion = workload.apiVersion, kind = workload.kind, name = workload.name})
          end
        end
        if #targets == 0 then
          error("no workload of this policy waits to be released by hand")
        end

        -- Lua prints an empty table as a list, which the API server would refuse for an object.
        local function tidy(value)
          if type(value) ~= "table" then
            return value
          end
          local copy = {}
          for key, item in pairs(value) do
            copy[key] = tidy(item)
          end
          return next(copy) ~= nil and copy or nil
        end
        local function filter(list, keep)
          local kept = {}
          for i, item in ipairs(list or {}) do
            if keep(item, i) then
              table.insert(kept, item)
            end
          end
          return kept
        end

        local strategy, dropped = obj.spec.strategy or {}, {}
        strategy.batches = filter(strategy.batches, function(batch, number)
          if batch.targets == nil then
            return true
          end
          batch.targets = filter(batch.targets, function(entry)
            return #filter(targets, function(t) return t.name == entry.name and (entry.kind or t.kind) == t.kind end) > 0
          end)
          if #batch.targets == 0 then
            table.insert(dropped, number)
          end
          return #batch.targets > 0
        end)
        strategy.checks = filter(strategy.checks, function(check)
          if check.batches == nil then
            return true
          end
          check.batches = filter(check.batches, function(number) return #filter(dropped, function(d) return d == number end) == 0 end)
          for i, number in ipairs(check.batches) do
            check.batches[i] = number - #filter(dropped, function(d) return d < number end)
          end
          return #check.batches > 0
        end)

        local labels = obj.metadata.labels or {}
        labels["applyset.kubernetes.io/part-of"], labels["kiln.dev/required"], labels["kiln.dev/policy"] = nil, nil, obj.metadata.name
        return {{operation = "create", resource = {
          apiVersion = obj.apiVersion,
          kind = "BatchRelease",
          metadata = {
            -- A second click on the same status finds the name taken.
            name = "retry-" .. obj.metadata.resourceVersion,
            namespace = obj.metadata.namespace,
            labels = labels,
            ownerReferences = {{apiVersion = obj.apiVersion, kind = obj.kind, name = obj.metadata.name, uid = obj.metadata.uid, controller = true}},
          },
          spec = {targets = targets, strategy = tidy(strategy), className = obj.spec.className, revert = obj.spec.revert, deletionPolicy = "Stop"},
        }}}
