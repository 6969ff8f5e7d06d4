"""Turns a task's counters into a learning curve, and warns when they show that it cannot learn."""

from qarena.actors.event_log import EventLog
from qarena.learning.task import Task
from qarena.runs.status import TaskStatus
from qarena.store.redis.table import TableState
from qarena.store.train_stats import TrainStats

_WINDOW_MOVES = 10_000
_HIGH_UNSEEN_SHARE = 0.6
_POINTS = 200
"""A point stands at least this part of the run so far after the one before, so long runs have small files."""


class TrainingMetrics:
    def __init__(self, task: Task, events: EventLog, start: TableState, before: TaskStatus) -> None:
        self._task, self._events = task, events
        self._plotted, self._window = start, start.stats
        self._refused = start.stats.counts["refused"]
        self._high_windows = 0
        self.unseen_share, self.shortfall = before.unseen_share, before.shortfall

    def observe(self, state: TableState, *, last: bool = False, milestone: bool = False) -> None:
        due = last or milestone or state.seconds - self._plotted.seconds >= state.seconds / _POINTS
        if due and state.stats.episodes > self._plotted.stats.episodes:
            self._plot(state)
        if "unseen" in state.stats.counts:
            self._watch_unseen(state.stats, last)
        if state.stats.counts["refused"] > self._refused:
            self._refused = state.stats.counts["refused"]
            self._fall_short(
                "the table has reached its row cap and cannot hold the game; `resume --set max_rows=N` raises the cap"
            )

    def _fall_short(self, reason: str) -> None:
        self.shortfall = reason
        self._events.warn(f"{self._task.name}: {reason}")

    def _plot(self, state: TableState) -> None:
        now, since, seconds = state.stats, state.stats - self._plotted.stats, state.seconds - self._plotted.seconds
        totals = {"moves": since.moves, **since.totals}
        line = {
            "task": self._task.name,
            "seconds": state.seconds,
            "episodes": now.episodes,
            "moves": now.moves,
            "rows": state.rows,
            "moves_per_second": round(since.moves / max(seconds, 0.001)),
            "episode_length": since.moves / since.episodes,
            "per_episode": {name: total / since.episodes for name, total in totals.items()},
        }
        new_rows = {"new_rows": totals["new_rows"]} if "new_rows" in totals else {}
        self._events.record("progress", **since.means | new_rows | line)
        self._plotted = state

    def _watch_unseen(self, stats: TrainStats, last: bool) -> None:
        moves = _own_moves(stats) - _own_moves(self._window)
        full = moves >= _WINDOW_MOVES
        if full or (moves and self._window.moves == 0):
            self.unseen_share = (stats.counts["unseen"] - self._window.counts["unseen"]) / moves
        if full:
            self._window = stats
            self._high_windows = self._high_windows + 1 if (self.unseen_share or 0) > _HIGH_UNSEEN_SHARE else 0
            if not (self._high_windows or self._refused):  # The table has caught up with the game after all.
                self.shortfall = None
        # Every table starts by meeting nothing but new positions, so one window is no verdict unless it is the last.
        if self._high_windows >= (1 if last else 3):
            self._fall_short(
                "most moves are made in positions that the table has never seen, so it learns "
                "little; an n-tuple table generalises between positions: use --preset default, and list "
                "cells if the game is your own"
            )


def _own_moves(stats: TrainStats) -> int:
    """A fixed opponent's moves are not the table's."""
    return stats.moves - stats.counts["rival_moves"]
