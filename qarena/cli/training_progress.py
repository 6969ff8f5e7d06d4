"""Shows a run while it trains: a table that redraws in a terminal, and plain lines anywhere else."""

import time
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from qarena.cli.summary import learned, plain_table, speed
from qarena.cli.waiting import PATIENCE_SECONDS, WAIT_LINE_SECONDS, silence
from qarena.render.numbers import short
from qarena.runs.status import RunStatus, TaskStatus

_LINE_SECONDS = 10.0


class ProgressDisplay:
    """Writes to standard error. Give `show` to `qarena.train` as its `progress`."""

    def __init__(self, quiet: bool = False) -> None:
        self._console, self._quiet = Console(stderr=True, markup=False, highlight=False, soft_wrap=True), quiet
        self._live: Live | None = None
        self._began = time.monotonic()
        self._next_lines = 0.0
        self._next_wait_line = time.monotonic() + PATIENCE_SECONDS
        self._said: set[tuple[str, str]] = set()
        self.last: RunStatus | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, status: RunStatus) -> None:
        first, self.last = self.last is None, status
        if self._quiet or not status.active:
            return
        if first:
            silence()
            self._console.print(
                f"Run {status.run}: training {', '.join(status.tasks)}. Checkpoints go to {status.folder}"
            )
        if self._console.is_interactive:
            self._redraw(status)
        else:
            self._write_lines(status)

    def _redraw(self, status: RunStatus) -> None:
        if self._live is None:
            console = Console(stderr=True)
            self._live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
            self._live.start()
        self._live.update(self._picture(status), refresh=True)

    def _picture(self, status: RunStatus) -> RenderableType:
        if status.state == "starting" and not status.coordinator:
            return Spinner("dots", Text(self._wait_line(status))).render(time.monotonic())
        table = plain_table("game", "", "episodes>", "moves/s>", "workers>", "")
        for name, task in status.tasks.items():
            bar = ProgressBar(total=1, completed=task.progress, width=16)
            cells = short(task.episodes), speed(task), str(len(task.workers))
            table.add_row(Text(name), bar, *cells, Text(_doing(task), no_wrap=True, overflow="ellipsis"))
        return Group(table, *(Text(line, style="yellow") for line in _waiting(status)))

    def _write_lines(self, status: RunStatus) -> None:
        for line in _waiting(status):
            if (key := (line.partition(" ")[0], "waiting")) not in self._said:
                self._said.add(key)
                self._console.print(line)
        now = time.monotonic()
        if status.coordinator and not any(task.doing for task in status.tasks.values()):
            self._next_wait_line = now + PATIENCE_SECONDS
        elif now >= self._next_wait_line:
            self._next_wait_line = now + WAIT_LINE_SECONDS
            self._console.print(self._wait_line(status))
        if now < self._next_lines or not any(task.episodes for task in status.tasks.values()):
            return
        self._next_lines = now + max(_LINE_SECONDS, (now - self._began) / 50)
        for name, task in status.tasks.items():
            if (name, "finished") not in self._said and not task.doing:
                self._said.add((name, task.state))
                self._console.print(
                    f"{name}: {task.progress:.0%}, {task.seconds:.0f} s, {task.episodes:,} episodes, "
                    f"{speed(task)} moves/s, {len(task.workers)} worker(s), {_doing(task)}"
                )

    def _wait_line(self, status: RunStatus) -> str:
        busy = "; ".join(f"{name}: {task.doing}" for name, task in status.tasks.items() if task.doing)
        return f"After {time.monotonic() - self._began:.0f} s, {busy or 'starting the coordinator'}"


def _doing(task: TaskStatus) -> str:
    if task.paused:
        return "paused"
    return task.doing or learned(task) or ("starting" if task.state == "starting" else "training")


def _waiting(status: RunStatus) -> list[str]:
    pending = [worker for task in status.tasks.values() for worker in task.pending]
    return [f"{worker.id} is pending: {worker.reason}" for worker in pending if worker.reason != "starting"]
