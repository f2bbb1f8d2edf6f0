local restored = conditions["Restored"]
if restored ~= nil and restored.status == "False" and restored.reason == "Failed" then
  return verdict("Degraded", restored)
end
local provisioned = conditions["ControlPlaneProvisioned"]
if provisioned ~= nil and provisioned.status ~= "True" then
  return verdict("Progressing", provisioned)
end
if obj.status ~= nil and is_stale(obj.status.observedGeneration) then
  return stale
end
return require_true({"Ready"})
