"""Shows how many levels are solved: a bar in a terminal, and plain lines anywhere else."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from qarena.cli.waiting import WAIT_LINE_SECONDS, silence
from qarena.runs.status import RunStatus

_LINE_SECONDS = 10.0


class SolvingDisplay:
    """Writes to standard error. Give `show` to a run as its `progress`."""

    def __init__(self, quiet: bool) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, quiet=quiet)
        columns = BarColumn(bar_width=24), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=self._console, transient=True, auto_refresh=False, redirect_stdout=False)
        self._row = self._bar.add_task("")
        self._next_line: float | None = None
        self.levels = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def show(self, status: RunStatus) -> None:
        task, now = status.tasks["sokoban"], time.monotonic()
        if self._next_line is None:
            silence()
            self._next_line = now
            self._console.print(
                f"Run {status.run}: solving {self.levels:,} level(s). Checkpoints go to {status.folder}"
            )
        solved, unsolvable = min(task.counts.get("solved", 0), self.levels), task.counts.get("unsolvable", 0)
        words = f"{solved:,} of {self.levels:,} solved" + (f", {unsolvable:,} unsolvable" if unsolvable else "")
        limit = task.budget.seconds if task.budget else None
        words += f", {task.seconds:.0f} s" + (f" of {limit:.0f}" if limit else "")
        words = words if task.episodes else f"Starting: {task.doing or 'the coordinator'}"
        if self._console.is_interactive:
            self._bar.start()
            self._bar.update(self._row, total=self.levels, completed=solved + unsolvable, description=words)
            self._bar.refresh()
        elif status.active and now >= self._next_line:
            self._next_line = now + (max(_LINE_SECONDS, task.seconds / 50) if task.episodes else WAIT_LINE_SECONDS)
            self._console.print(words)
