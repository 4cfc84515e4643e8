package assignstore

import "github.com/redis/go-redis/v9"

// leasePrelude reads the clock and the lease ARGV[2] of the consumer ARGV[1]. Numbers leave Lua through '%.0f', since
// its own formatting may use an exponent. word is the one that begins at from; a pattern would find it at several times
// the cost in the embedded Redis.
const leasePrelude = `
local key, name = KEYS[1], ARGV[1]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local got = redis.call('HMGET', key, 'v', 'due', 'm:' .. name, 'd:' .. name, 'f:' .. name, 'ask', 'asking')
local function word(text, from)
  local space = string.find(text, ' ', from, true) or #text + 1
  return string.sub(text, from, space - 1)
end
local alive = got[3] and word(got[3], 1) == ARGV[2] and tonumber(got[4] or 0) > now
local fetch = got[5] and word(got[5], 1) or ''
`

// renewScript renews the lease, and then begins the fetch ARGV[3], if there is one.
var renewScript = redis.NewScript(leasePrelude + `
local timeout = '0'
if alive then
  timeout = word(got[3], #ARGV[2] + 2)
  local deadline = string.format('%.0f', now + timeout)
  if ARGV[3] == '' then
    redis.call('HSET', key, 'd:' .. name, deadline)
  else
    fetch = ARGV[3]
    redis.call('HSET', key, 'd:' .. name, deadline, 'f:' .. name, fetch .. string.format(' %.0f', now))
  end
end
return {got[1] or '', string.format('%.0f', now), got[2] or '0', timeout, fetch, got[6] or '0', got[7] or '0'}
`)

// deliverScript takes the fetch's id as ARGV[3], and then a partition, its stamp and an offset for each delivery.
var deliverScript = redis.NewScript(leasePrelude + `
if not alive or fetch ~= ARGV[3] then return 0 end
for i = 4, #ARGV, 3 do
  local slot = redis.call('HGET', key, 's:' .. ARGV[i]) or ''
  if string.sub(slot, 1, #ARGV[i + 1]) ~= ARGV[i + 1] then return 0 end
end
for i = 4, #ARGV, 3 do
  local field, moving = 'x:' .. ARGV[i], string.sub(ARGV[i + 1], -2) == '- '
  if not moving or tonumber(ARGV[i + 2]) < tonumber(redis.call('HGET', key, field) or 0) then
    redis.call('HSET', key, field, ARGV[i + 2])
  end
end
return 1
`)

// askScript opens a request for the status, for ARGV[3] milliseconds. Run twice, it merely skips a number.
var askScript = redis.NewScript(leasePrelude + `
if not got[1] then return 0 end
redis.call('HSET', key, 'asking', string.format('%.0f', math.max(now + ARGV[3], tonumber(got[7] or 0))))
return redis.call('HINCRBY', key, 'ask', 1)
`)

// reportScript sets the field ARGV[3] to ARGV[4].
var reportScript = redis.NewScript(leasePrelude + `
if alive then redis.call('HSET', key, ARGV[3], ARGV[4]) end
return 1
`)

// storeScript takes the old and new versions, the counts of arguments that check and that set, and then fields and
// values to check, fields and values to set, and fields to delete. Lua can unpack only so many arguments at once.
var storeScript = redis.NewScript(`
local key = KEYS[1]
local version = redis.call('HGET', key, 'v') or ''
if version ~= ARGV[1] then return version == ARGV[2] and 1 or 0 end
local sets = 5 + tonumber(ARGV[3])
local deletes = sets + tonumber(ARGV[4])
for i = 5, sets - 1, 2 do
  if (redis.call('HGET', key, ARGV[i]) or '') ~= ARGV[i + 1] then return 0 end
end
for i = deletes, #ARGV, 200 do redis.call('HDEL', key, unpack(ARGV, i, math.min(i + 199, #ARGV))) end
for i = sets, deletes - 1, 200 do redis.call('HSET', key, unpack(ARGV, i, math.min(i + 199, deletes - 1))) end
return 1
`)
