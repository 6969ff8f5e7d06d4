"""Threads that check a run while it goes on: what a reader sees, and how much Redis holds."""

from contextlib import suppress

from qarena.store.errors import DataLost, Unreachable
from qarena.store.redis import names
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Batch, Table
from tests.simulation.learner import SCHEMA, SHARED_ROWS, VisitTable
from tests.simulation.oracle import require

SWEEP_SECONDS = READER_SILENCE_SECONDS = 2
"""These replace the product's, which are longer than most schedules."""
_GARBAGE_SECONDS, _LATE_SECONDS = 10, 40
_SURVEY = """
local sizes = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do sizes[#sizes + 1] = {key, redis.call('STRLEN', key)} end
local manifests = {redis.call('GET', KEYS[1]) or nil}
for i = 2, #KEYS do
  for _, manifest in ipairs(redis.call('LRANGE', KEYS[i], 0, -1)) do manifests[#manifests + 1] = manifest end
end
return {sizes, manifests, redis.call('DBSIZE')}
"""
_MOST_OTHER_KEYS = 17
_MOST_TABLES = 12
"""The snapshot is one, the log holds up to six, and rounds in flight overshoot that."""


def follow_log(world):
    """Reads as the query service does. It starts again after a loss, since it may have read what Redis has lost."""
    table, losses = Table(world.network.connect(), world.table.run, world.table.task, SCHEMA), None
    while not world.user.done:
        world.scheduler.sleep(world.random.uniform(0, 3))
        if losses != world.oracle.losses:
            losses, copy = world.oracle.losses, VisitTable()
            reader = LogReader(table, copy)
        with suppress(DataLost, Unreachable):
            state = reader.catch_up()
            if losses == world.oracle.losses:
                world.oracle.check_table(copy.visits, state.stats, f"the table at position {state.head}")


def watch_checkpoints(world):
    """However slow the store is, play that has been committed is soon in a checkpoint."""
    state, saved, unsaved_since = names.table_key(world.table.run, world.table.task, "state"), [], 0
    while not world.user.done and set(world.struck) <= {"slow_store", "copy_folder"}:
        if saved != (saved := world.checkpoints.numbers()) or not int(
            world.server.call("HGET", state, "episodes") or 0
        ):
            unsaved_since = world.scheduler.now
        late = world.scheduler.now - unsaved_since - world.schedule.checkpoint_every
        require(late <= _LATE_SECONDS, f"a checkpoint is {late:.0f} s late")
        world.scheduler.sleep(1)


def watch_storage(world):
    """What the table lists must be bounded by its size, and anything else must soon be deleted."""
    table, unlisted_since = world.table, {}
    keys = [names.table_key(table.run, table.task, name) for name in ("snapshot", "log", "open", "sealed")]
    while not world.user.done:
        world.scheduler.sleep(1)
        sizes, manifests, key_count = world.server.call("EVAL", _SURVEY, len(keys), *keys, f"{table.prefix}*")
        require(key_count - len(sizes) <= _MOST_OTHER_KEYS, f"Redis has {key_count - len(sizes)} keys beside segments")

        batches = [Batch.unpack(manifest, ()) for manifest in manifests]
        table_bytes = 16 * (SHARED_ROWS + world.oracle.learners)
        most = _MOST_TABLES * max(table_bytes, world.schedule.least_log_bytes / 2)
        require((size := sum(batch.size for batch in batches)) <= most, f"the table takes {size} bytes of Redis")

        now, listed = world.scheduler.now, {key.encode() for batch in batches for key in table.keys(batch)}
        unlisted_since = {key: unlisted_since.get(key, now) for key, _ in sorted(sizes) if key not in listed}
        for key, since in unlisted_since.items():
            require(now - max(since, world.calm_since) <= _GARBAGE_SECONDS, f"Redis keeps {key.decode()} for ever")
