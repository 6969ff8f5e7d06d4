"""The Lua by which readers and the coordinator use a table. `round_scripts.py` has the workers' scripts.

A script cannot roll back, so each makes all its checks before its first write. Each may arrive twice, or late, and
changes nothing the second time. The reply starts with `ok`, `fenced`, `lost`, `stale` or `overdrawn`.
"""

_ROUND_KEY_NAMES = ("enrolled", "rounds", "open", "open_counts", "sealed", "sealed_counts", "parts")
KEY_NAMES = ("state", "snapshot", "log", "sequences", "allowances", "readers", *_ROUND_KEY_NAMES)

CLOCK = """
local function whole(number) return string.format('%.0f', number) end
local function server_time()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end
"""

# `now` is the table's own time in ms. The coordinator and the workers read it several times a second, so a step back or
# a gap of over 3 s means that the server's clock was set, or that everything was paused. It leaves both out.
TABLE = (
    CLOCK
    + f"local {', '.join(KEY_NAMES)} = {', '.join(f'KEYS[{i + 1}]' for i in range(len(KEY_NAMES)))}"
    + """
local function get(field) return redis.call('HGET', state, field) end
local function number(field) return tonumber(get(field) or '0') end
local function now()
  local time, skipped = server_time(), number('skipped')
  local gap = time - tonumber(get('last_reading') or time)
  if gap < 0 or gap > 3000 then skipped = skipped + gap end
  redis.pcall('HSET', state, 'last_reading', whole(time), 'skipped', whole(skipped))
  return time - skipped
end
"""
)

# ARGV of a coordinator's script starts with the epoch and the generation, and ends with the revision that it last saw.
_COORDINATOR = (
    TABLE
    + """
local seen = tonumber(table.remove(ARGV))
if number('epoch') > tonumber(ARGV[1]) then return {'fenced'} end
"""
)
_MANAGER = _COORDINATOR + "if get('generation') ~= ARGV[2] or number('revision') < seen then return {'lost'} end\n"

# The revision counts the calls that the coordinator goes on to rely on. A failover that loses one shows as a lower
# revision, and a late copy of one is refused, as in a compare-and-set. The reply has the revision after its outcome.
# The HDEL needs no memory, and a full server lets a script go on once it has written.
_REVISING = (
    _MANAGER
    + """
if number('revision') > seen then return {'stale', get('revision')} end
local function revised(...)
  redis.pcall('HDEL', state, 'revision')
  redis.pcall('HSET', state, 'revision', whole(seen + 1))
  return {'ok', whole(number('revision')), ...}
end
"""
)

STATE = TABLE + "return {'ok', redis.call('HGETALL', state)}"

# The reply is 1 if any published changes are still to be merged.
UNMERGED = TABLE + "return {'ok', math.min(redis.call('EXISTS', open_counts, sealed_counts), 1)}"

# ARGV holds the generation, position and snapshot that the reader holds, and its name if the log should wait for it. A
# reader that cannot go on from its position gets the snapshot, and the log from there. It does not call `now`, or a
# reader on another machine would keep the table's time running while the run sleeps.
VIEW = (
    TABLE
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
  local time = tonumber(get('last_reading') or server_time()) - number('skipped')
  redis.pcall('HSET', readers, ARGV[4], whole(from) .. ' ' .. activity .. ' ' .. whole(time))
end
return {'ok', redis.call('HGETALL', state), activity, manifest, redis.call('LRANGE', log, whole(from - trimmed), -1)}
"""
)

# A snapshot or a checkpoint is made from this view. While its revision survives, so does all that it lists.
WHOLE_VIEW = (
    _REVISING
    + """
local trimmed = number('trimmed')
if redis.call('LLEN', log) ~= number('head') - trimmed or redis.call('EXISTS', snapshot) == 0 then return {'lost'} end
local entries = redis.call('LRANGE', log, whole(number('folded') - trimmed), -1)
return revised(redis.call('HGETALL', state), 'loading', redis.call('GET', snapshot), entries)
"""
)

# ARGV[3] is this release's layout. A table of an earlier layout is valid in it, but earlier releases must now refuse
# it.
TAKE_OVER = (
    _COORDINATOR
    + """
redis.call('HSET', state, 'epoch', ARGV[1])
if get('layout') and number('layout') < tonumber(ARGV[3]) then redis.call('HSET', state, 'layout', ARGV[3]) end
return {'ok', redis.call('HGETALL', state)}
"""
)

# Deleting comes first, because a full server lets a script go on once it has written.
RESET = (
    _COORDINATOR
    + """
if get('upcoming') ~= ARGV[2] then
  for _, key in ipairs(KEYS) do redis.call('DEL', key) end
  redis.call('HSET', state, 'epoch', ARGV[1], 'upcoming', ARGV[2])
end
return {'ok'}
"""
)

# ARGV[3] is the snapshot's manifest. Then come the state's fields and values.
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

KEEP_TIME = _MANAGER + "now() return {'ok'}"

# ARGV[3] is the most episodes in all, or nothing. The time spent waiting at the old limit is not training time.
LIMIT = (
    _REVISING
    + """
if get('limit') and number('episodes') >= number('limit') then redis.call('HDEL', state, 'clock', 'deadline') end
if ARGV[3] == '' then redis.call('HDEL', state, 'limit') else redis.call('HSET', state, 'limit', ARGV[3]) end
return revised()
"""
)

# ARGV[3] is the prefix of the tokens to revoke. ARGV[4] is the token that takes their place, or nothing.
REPLACE_TOKENS = (
    _REVISING
    + """
if redis.call('HEXISTS', sequences, ARGV[4]) == 1 then return revised() end
for _, token in ipairs(redis.call('HKEYS', allowances)) do
  if string.sub(token, 1, #ARGV[3]) == ARGV[3] then
    for _, key in ipairs({allowances, readers, enrolled, rounds}) do redis.call('HDEL', key, token) end
  end
end
if ARGV[3] == '' then redis.call('HDEL', state, 'clock', 'deadline') end
if ARGV[4] ~= '' then
  redis.call('HSET', sequences, ARGV[4], '0')
  redis.call('HSET', allowances, ARGV[4], '0')
end
return revised()
"""
)

# ARGV[3..8] holds the log position and bytes that were compacted, and the snapshot's manifest, name, bytes and rows.
COMPACT = (
    _REVISING
    + """
if tonumber(ARGV[3]) > number('head') then return {'lost'} end
if tonumber(ARGV[3]) > number('folded') then
  redis.call('SET', snapshot, ARGV[5])
  redis.call('HSET', state, 'folded', ARGV[3], 'snapshot', ARGV[6], 'snapshot_bytes', ARGV[7], 'rows', ARGV[8],
    'unfolded_bytes', whole(number('unfolded_bytes') - tonumber(ARGV[4])))
end
return revised()
"""
)

# ARGV[3] is the table's rows, as counted by a checkpoint.
COUNT_ROWS = (
    _MANAGER
    + """
if tonumber(ARGV[3]) > number('rows') then redis.pcall('HSET', state, 'rows', ARGV[3]) end
return {'ok'}
"""
)

# ARGV[3] is the position up to which the log is dropped.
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

# ARGV[3] is the milliseconds of silence after which a reader is forgotten.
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

# The reply holds each live token with its last published sequence number, the rounds merged, and the unmerged
# contributions.
WRITERS = (
    _COORDINATOR
    + """
local live = {}
for _, token in ipairs(redis.call('HKEYS', allowances)) do
  live[#live + 1] = token
  live[#live + 1] = redis.call('HGET', sequences, token)
end
return {'ok', live, whole(number('merged')), redis.call('LRANGE', open, 0, -1), redis.call('LRANGE', sealed, 0, -1)}
"""
)
