"""Says on standard error what a command is busy with, once that has taken a while."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from qarena.core import activity

PATIENCE_SECONDS, WAIT_LINE_SECONDS = 1.5, 5.0
"""A wait is first told after the one, and a log then gets a line after each of the other."""
_LOOK_SECONDS = 0.1
_GAP_SECONDS = 0.5
"""Activities that follow each other more closely than this are one wait."""
_CLEAR_LINE = "\r\x1b[K"


class _Notice:
    """A terminal gets one line that is redrawn, and a log gets a line now and then."""

    def __init__(self) -> None:
        self.silenced, self._writing = threading.Event(), threading.Lock()
        self._on_screen = False

    def watch(self) -> None:
        busy_until = next_line = began = 0.0
        while not self.silenced.wait(_LOOK_SECONDS):
            with self._writing:
                if self.silenced.is_set() or not (words := activity.current()):
                    continue
                if (now := time.monotonic()) - busy_until > _GAP_SECONDS:
                    began, next_line = now, now + PATIENCE_SECONDS
                busy_until, line = now, f"{words[0].upper()}{words[1:]}, {now - began:.0f} s"
                if now >= next_line and sys.stderr.isatty():
                    click.echo(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], err=True, nl=False)
                    self._on_screen = True
                elif now >= next_line:
                    click.echo(line, err=True)
                    next_line = now + WAIT_LINE_SECONDS

    def clear(self) -> None:
        with self._writing:
            if self._on_screen:
                click.echo(_CLEAR_LINE, err=True, nl=False)
            self._on_screen = False


_notice = _Notice()


@contextmanager
def waits_shown() -> Iterator[None]:
    _notice.silenced.clear()
    activity.at_end.append(_notice.clear)  # The command may print at once.
    threading.Thread(target=_notice.watch, daemon=True).start()
    try:
        yield
    finally:
        silence()
        activity.at_end.remove(_notice.clear)


def silence() -> None:
    """For a command that shows its own progress from here on."""
    _notice.silenced.set()
    _notice.clear()
