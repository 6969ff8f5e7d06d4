"""What this process is busy with, so that whoever waits for it can be told."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Activity:
    words: str
    unit: str = ""
    """What `done` counts, such as "functions"."""
    done: int = 0
    most: int = 0

    def __str__(self) -> str:
        count = f"{self.done:,} of at most {max(self.most, self.done):,}" if self.most else f"{self.done:,}"
        return f"{self.words} ({count} {self.unit})" if self.unit else self.words


_open: dict[Activity, threading.Thread] = {}
at_end: list[Callable[[], None]] = []
"""Each of these is called when the last activity has ended."""


@contextmanager
def doing(words: str, unit: str = "", most: int = 0) -> Iterator[Activity]:
    """It serves as a decorator too."""
    _open[activity := Activity(words, unit, most=most)] = threading.current_thread()
    try:
        yield activity
    finally:
        del _open[activity]
        for call in () if _open else at_end:
            call()


def note_one(unit: str) -> None:
    """Counts one more in this thread's activities that have this unit."""
    for activity, thread in _open.copy().items():
        activity.done += activity.unit == unit and thread is threading.current_thread()


def current(thread: threading.Thread | None = None) -> str:
    """The activities of a thread, the outermost first. By default it is the thread that has been busy longest."""
    now = _open.copy()
    thread = thread or next(iter(now.values()), None)
    return ": ".join(str(activity) for activity, its in now.items() if its is thread)
