"""The Lua that makes each step of a table's protocol atomic.

A script cannot roll back, so each makes all its checks before its first write. Each may arrive twice, or late, and
changes nothing the second time. The reply starts with `ok`, `fenced`, `lost` or `overdrawn`.
"""

KEY_NAMES = ("state", "snapshot", "log", "sequences", "allowances", "readers")

CLOCK = """
local function whole(number) return string.format('%.0f', number) end
local function now()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end
"""

_TABLE = (
    CLOCK
    + f"local {', '.join(KEY_NAMES)} = {', '.join(f'KEYS[{i + 1}]' for i in range(len(KEY_NAMES)))}"
    + """
local function get(field) return redis.call('HGET', state, field) end
local function number(field) return tonumber(get(field) or '0') end
"""
)

# ARGV of a coordinator's script starts: epoch, generation.
_COORDINATOR = _TABLE + "if number('epoch') > tonumber(ARGV[1]) then return {'fenced'} end\n"
_MANAGER = _COORDINATOR + "if get('generation') ~= ARGV[2] then return {'lost'} end\n"

# ARGV of a writer's script starts: token. A live token has an allowance; its sequence number outlives it.
_WRITER = (
    _TABLE
    + """
local token = ARGV[1]
if not get('generation') then return {'lost'} end
local allowance = tonumber(redis.call('HGET', allowances, token) or '-1')
"""
)

STATE = _TABLE + "return {'ok', redis.call('HGETALL', state)}"

# ARGV: the generation, position and snapshot that the reader holds, and its name if the log should wait for it.
# A reader that cannot go on from its position gets the snapshot, and the log from there.
VIEW = (
    _TABLE
    + """
if not get('generation') then return {'lost'} end
local from, trimmed, head = tonumber(ARGV[2]), number('trimmed'), number('head')
if redis.call('LLEN', log) ~= head - trimmed or redis.call('EXISTS', snapshot) == 0 then return {'lost'} end
local manifest, activity = '', 'following'
if get('generation') ~= ARGV[1] or from < trimmed or from > head then
  from, activity = number('folded'), 'loading'
  if get('snapshot') ~= ARGV[3] then manifest = redis.call('GET', snapshot) end
end
if ARGV[4] ~= '' then
  redis.pcall('HSET', readers, ARGV[4], whole(from) .. ' ' .. activity .. ' ' .. whole(now()))
end
return {'ok', redis.call('HGETALL', state), activity, manifest, redis.call('LRANGE', log, whole(from - trimmed), -1)}
"""
)

# ARGV: token, episodes wanted, its last sequence number.
# An allowance only grows here, so a late copy cannot take back a later grant.
RESERVE = (
    _WRITER
    + """
if allowance < 0 then return {'fenced'} end
if redis.call('HGET', sequences, token) ~= ARGV[3] then return {'lost'} end
local wanted = tonumber(ARGV[2])
if get('limit') then
  local free = number('limit') - number('episodes')
  for _, held in ipairs(redis.call('HVALS', allowances)) do free = free - tonumber(held) end
  wanted = math.min(wanted, allowance + free)
end
allowance = math.max(allowance, wanted)
redis.call('HSET', allowances, token, whole(allowance))
redis.call('HSETNX', state, 'clock', whole(now()))
return {'ok', whole(allowance)}
"""
)

# ARGV: token, sequence number, entry, its bytes, episodes, then the other counters' names and amounts.
PUBLISH = (
    _WRITER
    + """
local sequence, last = tonumber(ARGV[2]), tonumber(redis.call('HGET', sequences, token) or '-1')
if sequence <= last then return {'ok'} end
if allowance < 0 then return {'fenced'} end
if sequence ~= last + 1 then return {'lost'} end
if get('limit') and tonumber(ARGV[5]) > allowance then return {'overdrawn'} end
redis.call('HSET', sequences, token, ARGV[2])
redis.call('HSET', allowances, token, '0')
if ARGV[3] ~= '' then
  redis.call('RPUSH', log, ARGV[3])
  redis.call('HINCRBY', state, 'head', '1')
  redis.call('HINCRBY', state, 'unfolded_bytes', ARGV[4])
end
redis.call('HINCRBY', state, 'episodes', ARGV[5])
for i = 6, #ARGV, 2 do redis.call('HINCRBY', state, ARGV[i], ARGV[i + 1]) end
if ARGV[5] ~= '0' then
  local time = now()
  if get('clock') then redis.call('HINCRBY', state, 'milliseconds', whole(math.max(0, time - number('clock')))) end
  redis.call('HSET', state, 'clock', whole(time))
end
return {'ok'}
"""
)

TAKE_OVER = _COORDINATOR + "redis.call('HSET', state, 'epoch', ARGV[1]) return {'ok', redis.call('HGETALL', state)}"

# Deleting comes first, because a full server lets a script go on once it has written.
RESET = (
    _COORDINATOR
    + """
if get('upcoming') ~= ARGV[2] then
  redis.call('DEL', state, snapshot, log, sequences, allowances, readers)
  redis.call('HSET', state, 'epoch', ARGV[1], 'upcoming', ARGV[2])
end
return {'ok'}
"""
)

# ARGV[3]: the snapshot's manifest; then the state's fields and values.
INSTALL = (
    _COORDINATOR
    + """
if get('upcoming') ~= ARGV[2] then return {'lost'} end
if not get('generation') then
  redis.call('SET', snapshot, ARGV[3])
  for i = 4, #ARGV, 2 do redis.call('HSET', state, ARGV[i], ARGV[i + 1]) end
  redis.call('HSET', state, 'generation', ARGV[2])
end
return {'ok'}
"""
)

# ARGV[3]: the most episodes in all, or nothing.
LIMIT = (
    _MANAGER
    + """
if ARGV[3] == '' then redis.call('HDEL', state, 'limit') else redis.call('HSET', state, 'limit', ARGV[3]) end
return {'ok'}
"""
)

# ARGV[3]: the prefix of the tokens to revoke; ARGV[4]: the token that takes their place, or nothing.
REPLACE_TOKENS = (
    _MANAGER
    + """
if redis.call('HEXISTS', sequences, ARGV[4]) == 1 then return {'ok'} end
for _, token in ipairs(redis.call('HKEYS', allowances)) do
  if string.sub(token, 1, #ARGV[3]) == ARGV[3] then
    redis.call('HDEL', allowances, token)
    redis.call('HDEL', readers, token)
  end
end
if ARGV[3] == '' then redis.call('HDEL', state, 'clock') end
if ARGV[4] ~= '' then
  redis.call('HSET', sequences, ARGV[4], '0')
  redis.call('HSET', allowances, ARGV[4], '0')
end
return {'ok'}
"""
)

# ARGV[3..8]: the position folded up to, the bytes of log that took in; the snapshot's manifest, name, bytes and rows.
COMPACT = (
    _MANAGER
    + """
if tonumber(ARGV[3]) > number('head') then return {'lost'} end
if tonumber(ARGV[3]) > number('folded') then
  redis.call('SET', snapshot, ARGV[5])
  redis.call('HSET', state, 'folded', ARGV[3], 'snapshot', ARGV[6], 'snapshot_bytes', ARGV[7], 'rows', ARGV[8],
    'unfolded_bytes', whole(number('unfolded_bytes') - tonumber(ARGV[4])))
end
return {'ok'}
"""
)

# ARGV[3]: the table's rows, as counted by a checkpoint.
COUNT_ROWS = (
    _MANAGER
    + """
if tonumber(ARGV[3]) > number('rows') then redis.pcall('HSET', state, 'rows', ARGV[3]) end
return {'ok'}
"""
)

# ARGV[3]: the position up to which the log is dropped.
TRIM = (
    _MANAGER
    + """
local count = tonumber(ARGV[3]) - number('trimmed')
if count > 0 then
  redis.call('LTRIM', log, whole(count), -1)
  redis.call('HSET', state, 'trimmed', ARGV[3])
end
return {'ok'}
"""
)

# ARGV[3]: the milliseconds of silence after which a reader is forgotten.
READERS = (
    _MANAGER
    + """
local all, live, time = redis.call('HGETALL', readers), {}, now()
for i = 1, #all, 2 do
  if time - tonumber(string.match(all[i + 1], '%d+$')) > tonumber(ARGV[3]) then
    redis.call('HDEL', readers, all[i])
  else
    live[#live + 1] = all[i + 1]
  end
end
return {'ok', live}
"""
)

# Each live token with the last sequence number that it published.
WRITERS = (
    _COORDINATOR
    + """
local live = {}
for _, token in ipairs(redis.call('HKEYS', allowances)) do
  live[#live + 1] = token
  live[#live + 1] = redis.call('HGET', sequences, token)
end
return {'ok', live}
"""
)
