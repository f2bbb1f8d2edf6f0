-- Written by terraform-provider-idp. An object with no status is Progressing.
local status = obj.status or {}
local health, sync = status.health or {}, status.sync or {}
if health.status == "Degraded" or health.status == "Suspended" then
  return {status = health.status, message = health.message}
end
-- Argo CD would ignore a child that is Missing or Unknown, so those are Progressing too.
if health.status == "Healthy" and sync.status == "Synced" and obj.operation == nil then
  return {status = "Healthy"}
end
return {status = "Progressing", message = (sync.status or "Not compared") .. ", " .. (health.status or "no health yet")}
