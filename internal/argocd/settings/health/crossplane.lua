-- Errors are Progressing: most heal, and Degraded would fail the sync that waits for them.
local spec = obj.spec or {}
if spec.package ~= nil then
  if obj.status ~= nil and obj.status.currentIdentifier ~= spec.package then
    return verdict("Progressing", conditions["Installed"] or stale)
  end
  return require_true({"Installed", "Healthy"})
end
if obj.kind == "CompositeResourceDefinition" then
  return require_true(spec.claimNames ~= nil and {"Established", "Offered"} or {"Established"})
end
if composite or spec.forProvider ~= nil then
  local synced = conditions["Synced"]
  if synced ~= nil and synced.reason == "ReconcilePaused" then
    return verdict("Suspended", synced)
  end
  if synced ~= nil and is_stale(synced.observedGeneration) then
    return stale
  end
  return require_true({"Synced", "Ready"})
end
-- What is left is mostly configuration, such as a Composition, which never gets a Ready condition.
if conditions["Ready"] ~= nil or obj.kind == "ControlPlane" then
  return require_true({"Ready"})
end
return {status = "Healthy"}
