"""What a run has to say: warnings for its status, and lines for its metrics file."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_KEPT_WARNINGS = 20


class EventLog(logging.Handler):
    """Threads may share one."""

    def __init__(self, warnings: Sequence[str] = ()) -> None:
        super().__init__(logging.WARNING)
        self.warnings = list(warnings)
        self._lines: list[dict[str, Any]] = []
        self._mutex = threading.RLock()

    def record(self, kind: str, **fields: Any) -> None:
        with self._mutex:
            self._lines.append({"kind": kind, "at": round(time.time(), 3), **fields})

    def warn(self, message: str) -> None:
        with self._mutex:
            if message not in self.warnings:
                self.warnings = [*self.warnings, message][-_KEPT_WARNINGS:]
                self.record("warning", message=message)

    def take_lines(self) -> list[dict[str, Any]]:
        with self._mutex:
            lines, self._lines = self._lines, []
        return lines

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
