"""A run's record in Redis: what it is, how it stands, who is in charge, and what has been asked of it.

Times are the server's, so that machines need not agree on a clock. Nothing expires: a `volatile-*` policy could
evict a key that did.
"""

import json
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from qarena.core.errors import InputError
from qarena.store.errors import DataLost, Fenced, NameTaken, NewerFormat
from qarena.store.redis import names
from qarena.store.redis.client import RedisClient
from qarena.store.redis.scripts import CLOCK
from qarena.store.redis.table import as_fields, flatten

LEASE_SECONDS = 20.0
_RENEWAL_SECONDS = 1.5
"""A live coordinator renews its lease within this time."""
_LOG_ENTRIES = 2000

# A lease with more time left than its whole length was renewed before the clock was set back, and is not held.
_RECORD = (
    CLOCK
    + """
local record = KEYS[1]
local function get(field) return redis.call('HGET', record, field) end
local function held()
  local left = tonumber(get('expires') or '0') - server_time()
  return left > 0 and left <= tonumber(get('lease') or left)
end
"""
)

# ARGV holds the run's id, the session, the lease in milliseconds, a name for this call, the layout, the epoch of a
# lease that the server has lost, and the epoch that the caller last saw, by which a late copy is refused. The epoch
# starts from the clock, so that it still rises after the server has lost the record.
_CLAIM = (
    _RECORD
    + """
if get('id') and get('id') ~= ARGV[1] then return {'taken'} end
if get('claim') == ARGV[4] then return {'ok', get('epoch')} end
if (get('epoch') or '') ~= ARGV[7] then return {'stale', get('epoch') or ''} end
local time = server_time()
if get('session') ~= ARGV[2] then
  if held() and tonumber(get('epoch')) >= tonumber(ARGV[6]) then return {'held'} end
  redis.call('DEL', KEYS[2])
end
local epoch = whole(math.max(tonumber(get('epoch') or '0') + 1, time, tonumber(ARGV[6])))
redis.call('HSET', record, 'id', ARGV[1], 'session', ARGV[2], 'expires', whole(time + tonumber(ARGV[3])),
  'lease', ARGV[3], 'claim', ARGV[4], 'layout', ARGV[5], 'epoch', epoch)
return {'ok', epoch}
"""
)

# ARGV holds the epoch, the lease in milliseconds, and then fields and values. The HDEL is a write that needs no memory,
# after which a full server lets the script go on.
_BEAT = (
    _RECORD
    + """
if not get('epoch') or tonumber(get('epoch')) < tonumber(ARGV[1]) then return {'lost'} end
if get('epoch') ~= ARGV[1] then return {'fenced'} end
redis.call('HDEL', record, 'expires')
redis.call('HSET', record, 'expires', whole(server_time() + tonumber(ARGV[2])), 'lease', ARGV[2])
for i = 3, #ARGV, 2 do redis.call('HSET', record, ARGV[i], ARGV[i + 1]) end
return {'ok', redis.call('HGETALL', KEYS[2])}
"""
)

_READ = _RECORD + "return {held() and 1 or 0, redis.call('HGETALL', record)}"


@dataclass(frozen=True)
class Requests:
    stop: bool
    workers: Mapping[str, int]
    """It has only the tasks that `scale` has named in this session."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    episodes: Mapping[str, int] = field(default_factory=dict)
    """These two are the totals to which `extend` has raised the tasks' budgets."""


@dataclass(frozen=True)
class RecordState:
    id: str
    alive: bool
    """This says whether a coordinator holds the lease."""
    job: Any
    status: Any
    """This is the status of the last heartbeat, or None."""
    tasks: tuple[str, ...]


class RunRecord:
    """Making one touches nothing. Jobs, task specifications and statuses are the caller's JSON."""

    def __init__(self, server: RedisClient, run: str) -> None:
        self.server, self.run = server, run
        self._keys = [names.run_key(run, "record"), names.run_key(run, "requests")]

    def claim(self, run_id: str, session: str, lease_seconds: float = LEASE_SECONDS, lost_epoch: int = 0) -> "Lease":
        """Takes charge. A `session` is one `train` or `resume`: its restarted coordinator takes over at once, while
        another session is refused until the lease has been released or has run out.

        A failover can bring back a lease from before `lost_epoch`, which the caller had already replaced.
        """
        arguments = (run_id, session, round(lease_seconds * 1000), secrets.token_hex(8), names.LAYOUT, lost_epoch)
        self.read()  # This refuses a newer layout.
        outcome, reply = b"stale", [self.server.call("HGET", self._keys[0], "epoch") or b""]
        while outcome == b"stale":
            outcome, *reply = self.server.script(_CLAIM, self._keys, *arguments, reply[0])
        if outcome == b"taken":
            raise NameTaken(
                f"Redis at {self.server.address} already has another run named {self.run}: "
                "choose another --name, or remove that run's keys"
            )
        if outcome == b"held":
            raise InputError(
                f"run {self.run} is already running: stop it first, or wait {lease_seconds:g} s if it died"
            )
        return Lease(self, int(reply[0]), lease_seconds)

    def read(self) -> RecordState | None:
        held, reply = self.server.script(_READ, self._keys)
        fields = as_fields(reply)
        if not held and (lease := int(fields.get("lease", 0))):
            _await_renewal(fields["expires"], min(lease / 1000, _RENEWAL_SECONDS))
            held, reply = self.server.script(_READ, self._keys)
        if not (fields := as_fields(reply)):
            return None
        if int(fields["layout"]) > names.LAYOUT:
            raise NewerFormat(f"run {self.run} in Redis", int(fields["layout"]), names.LAYOUT)
        job, status, tasks = (json.loads(fields.get(name, "null")) for name in ("job", "status", "tasks"))
        return RecordState(fields["id"], bool(held), job, status, tuple(tasks or ()))

    def task_spec(self, task: str) -> str:
        text = self.server.call("GET", self.spec_key(task))
        if text is None:
            raise DataLost(f"Redis at {self.server.address} does not hold the {task} task of run {self.run}")
        return text.decode()

    def request_stop(self) -> None:
        self.server.call("HSET", self._keys[1], "stop", 1)

    def request_workers(self, task: str, workers: int) -> None:
        self.server.call("HSET", self._keys[1], f"workers:{task}", workers)

    def request_budget(self, task: str, seconds: float | None, episodes: int | None) -> None:
        """These are totals, so a request that arrives twice counts once."""
        totals = {f"milliseconds:{task}": math.ceil((seconds or 0) * 1000), f"episodes:{task}": episodes or 0}
        self.server.call("HSET", self._keys[1], *flatten(totals))

    def append_log(self, entries: Sequence[Mapping[str, Any]]) -> None:
        """Only the newest entries are kept. They are in a sorted set, so a call that arrives twice adds them once."""
        if entries:
            scored = [item for entry in entries for item in (entry["at"], json.dumps(entry))]
            key = names.run_key(self.run, "events")
            self.server.pipeline([("ZADD", key, *scored), ("ZREMRANGEBYRANK", key, 0, -_LOG_ENTRIES - 1)])

    def log(self) -> list[dict[str, Any]]:
        return [json.loads(text) for text in self.server.call("ZRANGE", names.run_key(self.run, "events"), 0, -1)]

    def remove(self) -> int:
        """Deletes all the run's keys, tables included, and returns how many there were."""
        if (recorded := self.read()) and recorded.alive:
            raise InputError(f"run {self.run} is still running: stop it first")
        keys = [key for pattern in names.run_patterns(self.run) for key in self.server.scan(pattern)]
        # The record goes last, so that a second try finds the run.
        self.server.delete(sorted(keys, key=self._keys.count))
        return len(keys)

    def spec_key(self, task: str) -> str:
        return names.run_key(self.run, f"task:{names.escape(task)}")

    def renew(self, epoch: int, seconds: float, fields: Mapping[str, Any]) -> Requests:
        texts = {name: json.dumps(value) for name, value in fields.items()}
        outcome, *reply = self.server.script(_BEAT, self._keys, epoch, round(seconds * 1000), *flatten(texts))
        if outcome == b"lost":
            raise DataLost(f"Redis at {self.server.address} has lost the record of run {self.run}")
        if outcome == b"fenced":
            raise Fenced(f"another coordinator has taken charge of run {self.run}")
        asked = as_fields(reply[0])
        workers, milliseconds, episodes = (
            {name.removeprefix(prefix): int(count) for name, count in asked.items() if name.startswith(prefix)}
            for prefix in ("workers:", "milliseconds:", "episodes:")
        )
        return Requests("stop" in asked, workers, {task: ms / 1000 for task, ms in milliseconds.items()}, episodes)


@dataclass(frozen=True)
class Lease:
    """Its calls raise `Fenced` once another coordinator has claimed the run, and `DataLost` if the record is gone."""

    record: RunRecord
    epoch: int
    seconds: float

    def describe(self, job: Any, task_specs: Mapping[str, str]) -> None:
        """Stores what a reader on another machine needs. Call it after each claim."""
        for task, spec in task_specs.items():
            self.record.server.call("SET", self.record.spec_key(task), spec)
        self.record.renew(self.epoch, self.seconds, {"job": job, "tasks": list(task_specs)})

    def beat(self, status: Any) -> Requests:
        """Renews the lease, stores the status, and returns what has been asked of the run."""
        return self.record.renew(self.epoch, self.seconds, {"status": status})

    def release(self, status: Any) -> None:
        self.record.renew(self.epoch, 0, {"status": status})


@lru_cache(maxsize=1024)
def _await_renewal(expiry: str, seconds: float) -> None:
    """A lease also seems to have run out just after a sleep or a step of the clock. This waits once for each expiry."""
    time.sleep(seconds)


def runs_on(server: RedisClient) -> list[str]:
    prefix, suffix = names.run_key("RUN", "record").split("RUN")
    return [unquote(key.removeprefix(prefix).removesuffix(suffix)) for key in server.scan(f"{prefix}*{suffix}")]
