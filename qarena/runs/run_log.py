"""Reads a run's log: its events, and its workers' errors. Redis has the newest entries first, and the folder all."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from qarena.runs.run_status import read_status
from qarena.store.errors import Unreachable
from qarena.store.location import Location

LogEntry = dict[str, Any]

_POLL_SECONDS = 0.5


def read_log(location: Location) -> list[LogEntry]:
    """Returns the entries in the order of their times."""
    entries = location.folder.log() if location.folder else []
    try:
        entries += location.record.log() if location.record else []
    except Unreachable:
        if location.folder is None:
            raise
    return sorted({json.dumps(entry): entry for entry in entries}.values(), key=lambda entry: entry["at"])


def follow_log(location: Location) -> Iterator[LogEntry]:
    """Yields the entries so far, and then each new one until the run is over."""
    seen: set[str] = set()
    while True:
        with closing(location.again()) as now:
            active = read_status(now).active  # The status is read first, so that no last entry is missed.
            entries = read_log(now)
        for entry in entries:
            if (text := json.dumps(entry)) not in seen:
                seen.add(text)
                yield entry
        if not active:
            return
        time.sleep(_POLL_SECONDS)
