"""The tables that a server keeps open, and the threads that read them.

Look-ups and searches have separate threads and separate `TableReader`s, so a look-up never waits for a search.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from cachetools import LRUCache
from cachetools.func import ttl_cache
from starlette.requests import Request

from qarena.core.errors import QarenaError
from qarena.play.answers import Answer
from qarena.runs.table_reader import TableReader
from qarena.search.interruption import stop_when
from qarena.search.limits import Limits
from qarena.store.disk.runs import split_reference
from qarena.web import limits
from qarena.web.run_catalog import RunCatalog
from qarena.web.search_budget import NO_SEARCH, search

T = TypeVar("T")

_POLL_SECONDS = 0.05


class Busy(QarenaError):
    """Too many searches are waiting."""


@dataclass
class _OpenTable:
    """Its reader is closed with the last reference to it, so eviction never closes one that a request is using."""

    reader: TableReader
    run_id: str | None

    def __del__(self) -> None:
        self.reader.close()


class _ReaderPool:
    """Threads, and an LRU cache of the readers that they use."""

    def __init__(self, catalog: RunCatalog, threads: int, capacity: int) -> None:
        self._catalog, self._threads = catalog, ThreadPoolExecutor(threads, "qarena-read")
        self._run_id = ttl_cache(capacity, limits.RECHECK_SECONDS)(catalog.run_id)
        self._tables: LRUCache[tuple[str, str], _OpenTable] = LRUCache(capacity)
        self._lock = threading.Lock()

    async def run(self, reference: str, game: str, action: Callable[[TableReader], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(self._run, reference, game, action))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._tables.clear()

    def _run(self, reference: str, game: str, action: Callable[[TableReader], T]) -> T:
        run_id = self._run_id(split_reference(reference)[0])
        with self._lock:
            table = self._tables.get((reference, game))
            if table and table.run_id != run_id:  # The run has been deleted, or another has taken its name.
                del self._tables[reference, game]
                table = None
        if table is None:
            table = _OpenTable(self._catalog.table(reference, game), run_id)
            with self._lock:
                self._tables[reference, game] = table
        return action(table.reader)


class OpenTables:
    """Call it from one event loop."""

    def __init__(self, catalog: RunCatalog) -> None:
        self._lookups = _ReaderPool(catalog, threads=8, capacity=limits.OPEN_TABLES)
        self._searches = _ReaderPool(catalog, threads=1, capacity=limits.LOADED_TABLES)
        self.searches = 0
        """The number of searches that are running or waiting."""

    async def read(self, reference: str, game: str, action: Callable[[TableReader], T]) -> T:
        """`reference` is `RUN`, `RUN@N` or `RUN@best`. `action` must be quick."""
        return await self._lookups.run(reference, game, action)

    async def query(self, reference: str, game: str, positions: Sequence[str], asked: Limits) -> list[Answer]:
        if asked == NO_SEARCH and len(positions) <= limits.QUICK_BATCH:
            return await self.read(reference, game, lambda reader: reader.query(positions))
        return await self._in_turn(reference, game, lambda reader: search(reader, positions, asked))

    async def level_moves(
        self, reference: str, game: str, positions: Sequence[str], level: str, seed: int | None
    ) -> list[str]:
        """The move that the agent makes at a level in each position. None of their games may be over."""
        read = self.read if len(positions) <= limits.QUICK_BATCH else self._in_turn
        return await read(reference, game, lambda reader: [reader.act(one, level, seed) for one in positions])

    async def _in_turn(self, reference: str, game: str, action: Callable[[TableReader], T]) -> T:
        if self.searches >= limits.SEARCHES:
            raise Busy(f"{self.searches} searches are running or waiting: try again in a moment, or ask at depth 1")
        abandoned = threading.Event()

        def unless_abandoned(reader: TableReader) -> T:
            with stop_when(abandoned):
                return action(reader)

        self.searches += 1
        try:
            return await self._searches.run(reference, game, unless_abandoned)
        finally:
            abandoned.set()
            self.searches -= 1

    def close(self) -> None:
        self._lookups.close()
        self._searches.close()


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Gives the work up if its client leaves, so that a search that nobody waits for holds up no other."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
            if await request.is_disconnected():
                raise QarenaError("the client has left")
        return task.result()
    finally:
        task.cancel()
