"""The quick way for single queries: the exact tables of runs that have ended, held in memory.

Such a table cannot change, and a look-up in it costs less than handing the work to a thread. So it is done on the
event loop, and recent replies are kept.
"""

import asyncio
import time
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic_core import to_json

from qarena.actors.status import RunStatus
from qarena.core.random import seeded
from qarena.inference.table_reader import TableSource
from qarena.learning.agent import Agent
from qarena.store.disk.runs import split_reference
from qarena.web import limits
from qarena.web.run_catalog import RunCatalog
from qarena.web.tables import RECHECK_SECONDS, Tables

_IDLE_SECONDS = 60
_REPLIES = 4096
_LONGEST_POSITION = 41
"""A longer one may be a pasted board, and working out how that can arise is no job for the event loop."""


class _Snapshot:
    def __init__(self, agent: Agent, ending: RunStatus) -> None:
        self.ending = ending
        self.reply = lru_cache(_REPLIES)(lambda position: to_json(agent.query(position).to_json()))
        self.reply(agent.rules.game.show(agent.rules.start(seeded(0))))  # whatever has to compile does so here


@dataclass
class _HeldTable:
    checked_at: float = -RECHECK_SECONDS
    rows: int = 0
    snapshot: _Snapshot | None = None
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)


class Snapshots:
    """Call it from one event loop. A table that finds no room is not held, so that two never push each other out."""

    def __init__(self, catalog: RunCatalog, tables: Tables) -> None:
        self._catalog, self._tables = catalog, tables
        self._slots: dict[tuple[str, str], _HeldTable] = {}

    async def reply(self, reference: str, game: str, position: str) -> bytes | None:
        """The answer at depth 1 as JSON, or None if it is to be had the ordinary way."""
        key = reference, game
        slot = self._slots.get(key) or self._new_slot(key)
        if slot is None or len(position) > _LONGEST_POSITION:
            return None
        async with slot.checking:
            if time.monotonic() - slot.checked_at >= RECHECK_SECONDS:
                try:
                    await self._tables.read(reference, game, lambda source: self._refresh(slot, reference, source))
                except BaseException:
                    self._slots.pop(key, None)
                    raise
                slot.checked_at = time.monotonic()
        return slot.snapshot.reply(position) if slot.snapshot else None

    def _new_slot(self, key: tuple[str, str]) -> _HeldTable | None:
        now = time.monotonic()
        self._slots = {
            key: slot
            for key, slot in self._slots.items()
            if slot.checking.locked() or now - slot.checked_at < _IDLE_SECONDS
        }
        return self._slots.setdefault(key, _HeldTable()) if len(self._slots) < limits.OPEN_TABLES else None

    def _refresh(self, slot: _HeldTable, reference: str, source: TableSource) -> None:
        task = source.task
        quick = task.algorithm.row_per_position and not task.levels
        ending = self._catalog.ending(split_reference(reference)[0]) if quick else None
        if slot.snapshot and slot.snapshot.ending == ending:
            return
        slot.snapshot, slot.rows = None, 0
        if ending:
            rows = ending.tasks[task.name].rows
            if rows + sum(other.rows for other in list(self._slots.values())) <= limits.HELD_ROWS:
                slot.rows = rows
                with self._catalog.table(reference, task.name) as fresh:  # `source` may be a second behind
                    slot.snapshot = _Snapshot(fresh.agent(), ending)
