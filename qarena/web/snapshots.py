"""A fast path for single queries: the exact tables of runs that have ended are held in memory.

Such a table cannot change, and a look-up in it costs less than handing the work to a thread. So it is done on the
event loop, and recent replies are kept.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from cachetools import TTLCache
from pydantic_core import to_json

from qarena.core.random import seeded
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import split_reference
from qarena.web import limits
from qarena.web.open_tables import OpenTables
from qarena.web.run_catalog import RunCatalog

_IDLE_SECONDS = 60
_REPLIES = 4096
_LONGEST_POSITION = 41
"""A longer position may be a pasted board, and checking that it can arise is too slow for the event loop."""


@dataclass
class _Snapshot:
    checked_at: float = -math.inf
    final_status: RunStatus | None = None
    rows: int = 0
    reply: Callable[[str], bytes] | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Snapshots:
    """Call it from one event loop. A table that finds no room is not held, so that two never push each other out."""

    def __init__(self, catalog: RunCatalog, tables: OpenTables) -> None:
        self._catalog, self._tables = catalog, tables
        self._snapshots: TTLCache[tuple[str, str], _Snapshot] = TTLCache(limits.OPEN_TABLES, _IDLE_SECONDS)

    async def reply(self, reference: str, game: str, position: str) -> bytes | None:
        """Returns the answer at depth 1 as JSON, or None if the query must go to `OpenTables`."""
        key = reference, game
        full = key not in self._snapshots and len(self._snapshots) >= limits.OPEN_TABLES
        if full or len(position) > _LONGEST_POSITION:
            return None
        snapshot = self._snapshots.setdefault(key, _Snapshot())
        async with snapshot.lock:
            if time.monotonic() - snapshot.checked_at >= limits.RECHECK_SECONDS:
                try:
                    await self._refresh(snapshot, reference, game)
                except BaseException:
                    self._snapshots.pop(key, None)
                    raise
                snapshot.checked_at, self._snapshots[key] = time.monotonic(), snapshot  # Storing it renews its TTL.
        return snapshot.reply(position) if snapshot.reply else None

    async def _refresh(self, snapshot: _Snapshot, reference: str, game: str) -> None:
        task = await self._tables.read(reference, game, lambda reader: reader.task)
        if not task.algorithm.row_per_position or task.starts:
            snapshot.reply = None
            return
        status = await asyncio.to_thread(self._catalog.final_status, split_reference(reference)[0])
        if snapshot.reply and snapshot.final_status == status:
            return
        snapshot.final_status, snapshot.reply, snapshot.rows = status, None, 0
        room = limits.HELD_ROWS - sum(other.rows for other in self._snapshots.values())
        if status and status.tasks[task.name].rows <= room:
            snapshot.rows = status.tasks[task.name].rows
            snapshot.reply = await asyncio.to_thread(self._load, reference, task.name)

    def _load(self, reference: str, game: str) -> Callable[[str], bytes]:
        with self._catalog.table(reference, game) as reader:  # A reader that is already open may be a second behind.
            agent = reader.agent()
        agent.query(agent.rules.game.show(agent.rules.start(seeded(0))))  # This compiles, away from the event loop.
        return lru_cache(_REPLIES)(lambda position: to_json(agent.query(position).to_json()))
