"""The tables that a server keeps open, and the threads that read them.

Look-ups and searches have separate threads and separate `TableSource`s, so a look-up never waits for a search.
"""

import asyncio
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from qarena.core.errors import QarenaError
from qarena.inference.table_reader import TableSource
from qarena.learning.agent import Answer
from qarena.store.disk.runs import split_reference
from qarena.web import limits
from qarena.web.run_catalog import RunCatalog
from qarena.web.searching import search

T = TypeVar("T")

RECHECK_SECONDS = 1.0


class Busy(QarenaError):
    """Too many searches are waiting."""


@dataclass
class _Open:
    source: TableSource
    identity: str | None
    checked_at: float
    users: int = 0
    retired: bool = False


class _Sources:
    """Keeps those most recently used. One that is pushed out is closed when its last user has done."""

    def __init__(self, catalog: RunCatalog, capacity: int) -> None:
        self._catalog, self._capacity = catalog, capacity
        self._open: OrderedDict[tuple[str, str], _Open] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def using(self, reference: str, game: str) -> Iterator[TableSource]:
        key, name = (reference, game), split_reference(reference)[0]
        with self._lock:
            if entry := self._open.get(key):
                entry.users += 1
                self._open.move_to_end(key)
        try:
            if entry is None or not self._current(name, entry):
                with self._lock:
                    self._retire(key)
                identity = self._catalog.identity(name)
                source = self._catalog.table(reference, game)
                self._release(entry)
                entry = self._admit(key, _Open(source, identity, time.monotonic(), users=1))
            yield entry.source
        finally:
            self._release(entry)

    def close(self) -> None:
        with self._lock:
            for key in list(self._open):
                self._retire(key)

    def _current(self, name: str, entry: _Open) -> bool:
        if time.monotonic() - entry.checked_at >= RECHECK_SECONDS:
            if self._catalog.identity(name) != entry.identity:
                return False
            entry.checked_at = time.monotonic()
        return True

    def _admit(self, key: tuple[str, str], entry: _Open) -> _Open:
        with self._lock:
            self._retire(key)
            self._open[key] = entry
            while len(self._open) > self._capacity:
                self._retire(next(iter(self._open)))
        return entry

    def _retire(self, key: tuple[str, str]) -> None:
        if entry := self._open.pop(key, None):
            entry.retired = True
            if not entry.users:
                entry.source.close()

    def _release(self, entry: _Open | None) -> None:
        with self._lock:
            if entry:
                entry.users -= 1
                if entry.retired and not entry.users:
                    entry.source.close()


class Tables:
    """Call it from one event loop."""

    def __init__(self, catalog: RunCatalog) -> None:
        self._points, self._whole = _Sources(catalog, limits.OPEN_TABLES), _Sources(catalog, limits.LOADED_TABLES)
        self._readers = ThreadPoolExecutor(8, "qarena-read")
        self._searcher = ThreadPoolExecutor(1, "qarena-search")
        self.searches = 0
        """Running or waiting."""

    async def read(self, reference: str, game: str, action: Callable[[TableSource], T]) -> T:
        """`reference` is `RUN`, `RUN@N` or `RUN@best`. `action` must be quick."""
        return await _on(self._readers, self._points, reference, game, action)

    async def query(self, reference: str, game: str, positions: Sequence[str], depth: int) -> list[Answer]:
        if depth == 1 and len(positions) <= limits.QUICK_BATCH:
            return await self.read(reference, game, lambda source: source.query(positions))
        if self.searches >= limits.SEARCHES:
            raise Busy(f"{self.searches} searches are running or waiting: try again in a moment, or ask at depth 1")
        self.searches += 1
        try:
            return await _on(self._searcher, self._whole, reference, game, lambda at: search(at, positions, depth))
        finally:
            self.searches -= 1

    def close(self) -> None:
        for threads, sources in ((self._readers, self._points), (self._searcher, self._whole)):
            threads.shutdown(wait=False, cancel_futures=True)
            sources.close()


async def _on(
    threads: ThreadPoolExecutor, sources: _Sources, reference: str, game: str, action: Callable[[TableSource], T]
) -> T:
    def work() -> T:
        with sources.using(reference, game) as source:
            return action(source)

    return await asyncio.get_running_loop().run_in_executor(threads, work)
