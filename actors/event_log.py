"""What a run has to say: warnings for its status, lines for its metrics file, and entries for its log."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

_KEPT_WARNINGS = 20


class EventLog(logging.Handler):
    """Threads may share one."""

    def __init__(self, warnings: Sequence[str] = ()) -> None:
        super().__init__(logging.WARNING)
        self.warnings = list(warnings)
        self._lines: list[dict[str, Any]] = []
        self._unwritten: list[dict[str, Any]] = []
        self._unpublished: list[dict[str, Any]] = []
        self._mutex = threading.RLock()

    def record(self, kind: str, **fields: Any) -> None:
        with self._mutex:
            self._lines.append({"kind": kind, "at": round(time.time(), 3), **fields})

    def log(
        self, kind: str, message: str, level: Literal["info", "warning", "error"] = "info", traceback: str | None = None
    ) -> None:
        entry = {"at": round(time.time(), 6), "kind": kind, "level": level, "message": message}
        entry |= {"traceback": traceback} if traceback else {}
        with self._mutex:
            self._unwritten.append(entry)
            self._unpublished.append(entry)

    def warn(self, message: str, traceback: str | None = None) -> None:
        """A warning that the status still shows is not repeated, unless it comes with a traceback for the log."""
        with self._mutex:
            if traceback or message not in self.warnings:
                self.log("warning", message, "warning", traceback)
            if message not in self.warnings:
                self.warnings = [*self.warnings, message][-_KEPT_WARNINGS:]
                self.record("warning", message=message)

    def take_lines(self) -> list[dict[str, Any]]:
        with self._mutex:
            lines, self._lines = self._lines, []
        return lines

    def take_unwritten(self) -> list[dict[str, Any]]:
        """Returns the log's entries that the folder has yet to get."""
        with self._mutex:
            entries, self._unwritten = self._unwritten, []
        return entries

    def take_unpublished(self) -> list[dict[str, Any]]:
        """Returns the log's entries that Redis has yet to get."""
        with self._mutex:
            entries, self._unpublished = self._unpublished, []
        return entries

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Takes in what the store logs from this thread meanwhile, such as news of a damaged checkpoint."""
        logger, self._listener = logging.getLogger("qarena.store"), threading.get_ident()
        logger.addHandler(self)
        try:
            yield
        finally:
            logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._listener:
            self.warn(record.getMessage())
