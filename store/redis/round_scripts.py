"""The Lua by which workers reserve episodes, publish their changes and merge them in rounds.

A round is *open* while workers hand in their contributions, *sealed* while its key ranges are being merged, and
*merged* once those are in the log. One round is open at any time, and at most one is sealed. A contribution's counters
enter the table's in the same step as its rows, so a reader always sees the two agree.

`scripts.py` has the rules that every script keeps.
"""

from qarena.store.redis.scripts import TABLE

# ARGV of a writer's script starts with its token, and the last sequence number that it knows to be published. A live
# token has an allowance. Its sequence number outlives it.
_WRITER = (
    TABLE
    + """
local token = ARGV[1]
if not get('generation') then return {'lost'} end
local allowance = tonumber(redis.call('HGET', allowances, token) or '-1')
local published = tonumber(redis.call('HGET', sequences, token) or '-1')
local function episodes_in(counts) return tonumber(redis.call('HGET', counts, 'episodes') or '0') end
local function add_counts(target, counts, first)
  for i = first, #counts, 2 do redis.call('HINCRBY', target, counts[i], counts[i + 1]) end
end
local function count_parts()
  local contributions = redis.call('LLEN', sealed)
  return math.max(math.min(contributions, tonumber(redis.call('HGET', parts, 'most')) or contributions), 1)
end
local function append(entry, bytes)
  redis.call('RPUSH', log, entry)
  redis.call('HINCRBY', state, 'head', '1')
  redis.call('HINCRBY', state, 'unfolded_bytes', bytes)
end
"""
)
_LIVE_WRITER = (
    _WRITER
    + """
if allowance < 0 then return {'fenced'} end
if published < tonumber(ARGV[2]) then return {'lost'} end
"""
)

# ARGV[3] is the episodes that it wants to have reserved since it started. ARGV[4] is the period that it would like, in
# ms. The count only grows, so a late copy cannot take back a later grant. The first call enrols the writer in the
# rounds. The reply holds the fields of `Grant`, with times in ms.
RESERVE = (
    _LIVE_WRITER
    + """
local played, wanted, time = tonumber(redis.call('HGET', enrolled, token) or '0'), tonumber(ARGV[3]), now()
if get('limit') then
  local free = number('limit') - number('episodes') - episodes_in(open_counts) - episodes_in(sealed_counts)
  for _, held in ipairs(redis.call('HVALS', allowances)) do free = free - tonumber(held) end
  allowance = math.max(allowance, math.min(wanted - played, allowance + free))
  wanted = played + allowance
end
redis.call('HSET', allowances, token, whole(allowance))
redis.call('HSETNX', enrolled, token, '0')
if ARGV[3] ~= '0' then
  redis.call('HSETNX', state, 'clock', whole(time))
  redis.call('HSETNX', state, 'deadline', whole(time + tonumber(ARGV[4])))
end
local left = tonumber(get('deadline') or time + tonumber(ARGV[4])) - time
local trained = number('milliseconds') + math.max(0, time - tonumber(get('clock') or time))
local writers, unmerged = redis.call('HLEN', enrolled), redis.call('EXISTS', open_counts, sealed_counts)
return {'ok', whole(wanted), writers, unmerged, whole(number('sealed') + 1), whole(left), whole(trained)}
"""
)

# ARGV[3] is the manifest, or nothing. ARGV[4] is its bytes. ARGV[5] is `direct` for straight into the log, or the round
# that it is meant for. ARGV[6] is the period that the writer would like, in ms. ARGV[7] is `leaving`, or into how
# many parts its rows are worth dividing. Then come the counters' names and amounts, with `episodes` first. The reply is
# the round that the contribution is in. A contribution that misses its round goes into the next.
PUBLISH = (
    _WRITER
    + """
local sequence, episodes, leaving, time = tonumber(ARGV[2]) + 1, tonumber(ARGV[9]), ARGV[7] == 'leaving', now()
if sequence <= published then return {'ok', redis.call('HGET', rounds, token) or '0'} end
if allowance < 0 then return {'fenced'} end
if sequence ~= published + 1 then return {'lost'} end
if get('limit') and episodes > allowance then return {'overdrawn'} end
redis.call('HSET', sequences, token, whole(sequence))
redis.call('HSET', allowances, token, whole(math.max(allowance - episodes, 0)))
if leaving then redis.call('HDEL', enrolled, token) else redis.call('HINCRBY', enrolled, token, ARGV[9]) end
if get('clock') and (episodes > 0 or leaving) then
  redis.call('HINCRBY', state, 'milliseconds', whole(math.max(0, time - number('clock'))))
  redis.call('HSET', state, 'clock', whole(time))
end
local round = 0
if ARGV[5] == 'direct' then
  if ARGV[3] ~= '' then append(ARGV[3], ARGV[4]) end
  add_counts(state, ARGV, 8)
  redis.call('HSET', state, 'deadline', whole(time + tonumber(ARGV[6])))
else
  round = number('sealed') + 1
  if ARGV[3] ~= '' then redis.call('RPUSH', open, ARGV[3]) end
  add_counts(open_counts, ARGV, 8)
  local wanted = leaving and redis.call('LLEN', open) or tonumber(ARGV[7])
  redis.call('HSET', state, 'parts', whole(math.max(number('parts'), wanted)))
  if tonumber(ARGV[5]) == round and not leaving then
    redis.call('HINCRBY', state, 'arrived', '1')
    redis.call('HSETNX', state, 'first_arrival', whole(time))
    redis.call('HSET', state, 'period', whole(math.max(number('period'), tonumber(ARGV[6]))))
    if episodes > 0 and number('deadline') > time then redis.call('HSET', state, 'deadline', whole(time)) end
  end
end
redis.call('HSET', rounds, token, whole(round))
return {'ok', whole(round)}
"""
)

# ARGV[3] is the ms for which a round waits for late writers, and for a claimed part, or -1 to wait for all of them.
# ARGV[4] is the part that this writer prefers. It seals the open round if that is due, and claims a part of the sealed
# one. A part whose claim is old, or whose claimant has been revoked, is handed out again. The reply holds the rounds
# merged. With a claim it also holds the part, the number of parts, the round's contributions and its seal.
CLAIM = (
    _LIVE_WRITER
    + """
local time, patience = now(), tonumber(ARGV[3])
if number('sealed') == number('merged') and redis.call('EXISTS', open_counts) == 1 then
  local overdue = patience >= 0 and get('first_arrival')
    and time >= math.max(number('deadline'), number('first_arrival')) + patience
  if overdue or number('arrived') >= redis.call('HLEN', enrolled) then
    redis.call('HINCRBY', state, 'sealed', '1')
    redis.call('HSET', parts, 'seal', whole(time) .. ' ' .. token, 'most', get('parts') or '1')
    redis.call('RENAME', open_counts, sealed_counts)
    if redis.call('EXISTS', open) == 1 then redis.call('RENAME', open, sealed) end
    local ended = math.max(math.min(number('deadline'), time), time - number('period') / 2)
    redis.call('HSET', state, 'deadline', whole(ended + number('period')))
    redis.call('HDEL', state, 'arrived', 'first_arrival', 'period', 'parts')
  end
end
if number('sealed') > number('merged') then
  local count = count_parts()
  for i = 0, count - 1 do
    local part = whole((tonumber(ARGV[4]) + i) % count)
    local since, owner = string.match(redis.call('HGET', parts, 'claim:' .. part) or '', '(%d+) (.*)')
    local free = not owner or owner == token or redis.call('HEXISTS', allowances, owner) == 0
      or (patience >= 0 and time - tonumber(since) > patience)
    if free and redis.call('HEXISTS', parts, 'entry:' .. part) == 0 then
      redis.call('HSET', parts, 'claim:' .. part, whole(time) .. ' ' .. token)
      local seal = redis.call('HGET', parts, 'seal') or ''
      return {'ok', whole(number('merged')), part, count, redis.call('LRANGE', sealed, 0, -1), seal}
    end
  end
end
return {'ok', whole(number('merged'))}
"""
)

# ARGV[3] is the round. ARGV[4] is the part. ARGV[5] is the manifest of its merged change, or nothing. ARGV[6] is its
# bytes. ARGV[7] is the seal that came with the claim: after a failover, the round may have been sealed again with other
# contributions. The first result for a part counts. The last part puts the whole round into the log. The reply is the
# rounds merged.
FINISH = (
    _LIVE_WRITER
    + """
if tonumber(ARGV[3]) > number('sealed') then return {'lost'} end
local unmerged = tonumber(ARGV[3]) > number('merged')
if unmerged and (redis.call('HGET', parts, 'seal') or '') ~= ARGV[7] then return {'lost'} end
if unmerged and redis.call('HSETNX', parts, 'entry:' .. ARGV[4], ARGV[5]) == 1 then
  redis.call('HSET', parts, 'bytes:' .. ARGV[4], ARGV[6])
  local count = count_parts()
  if redis.call('HINCRBY', parts, 'finished', '1') == count then
    for part = 0, count - 1 do
      local entry = redis.call('HGET', parts, 'entry:' .. whole(part))
      if entry ~= '' then append(entry, redis.call('HGET', parts, 'bytes:' .. whole(part))) end
    end
    add_counts(state, redis.call('HGETALL', sealed_counts), 1)
    redis.call('HSET', state, 'merged', ARGV[3])
    redis.call('DEL', sealed, sealed_counts, parts)
  end
end
return {'ok', whole(number('merged'))}
"""
)
