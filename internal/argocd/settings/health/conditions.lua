-- Written by terraform-provider-idp. An object with no status is Progressing.
local conditions = {}
if obj.status ~= nil and obj.status.conditions ~= nil then
  for _, c in ipairs(obj.status.conditions) do
    conditions[c.type] = c
  end
end

local function verdict(status, c)
  return {status = status, message = c.message or c.reason or c.type}
end

local function require_true(types)
  for _, name in ipairs(types) do
    local c = conditions[name]
    if c == nil then
      return {status = "Progressing", message = "No " .. name .. " condition yet"}
    end
    if c.status ~= "True" then
      return verdict("Progressing", c)
    end
  end
  return {status = "Healthy"}
end

local function is_stale(observed)
  return observed ~= nil and observed ~= 0 and observed ~= obj.metadata.generation
end

local stale = {status = "Progressing", message = "The status is about an older spec"}
