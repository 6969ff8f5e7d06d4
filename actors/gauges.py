"""Turns a task's counters into a learning curve, and warns when they show that it cannot learn."""

from qarena.actors.journal import Journal
from qarena.learning.learner import Tally
from qarena.learning.task import Task
from qarena.store.table import TableState

_WINDOW_MOVES = 10_000
_HIGH_UNSEEN_SHARE = 0.6
_POINTS = 200
"""A point stands at least this part of the run so far after the one before, so long runs have small files."""


class Gauges:
    def __init__(self, task: Task, journal: Journal, start: TableState, unseen_share: float | None) -> None:
        self._task, self._journal = task, journal
        self._plotted, self._window = start, start.tally
        self._refused = start.tally.counts["refused"]
        self._high_windows = 0
        self.unseen_share = unseen_share

    def observe(self, state: TableState, *, last: bool = False) -> None:
        due = last or state.seconds - self._plotted.seconds >= state.seconds / _POINTS
        if due and state.tally.episodes > self._plotted.tally.episodes:
            self._plot(state)
        if self._task.spec.recipe.learner == "exact":
            self._watch_unseen(state.tally, last)
        if state.tally.counts["refused"] > self._refused:
            self._refused = state.tally.counts["refused"]
            self._journal.warn(
                f"{self._task.name}: the table has reached its row cap and adds no more positions; "
                "a new run can raise it with --set max_rows=N"
            )

    def _plot(self, state: TableState) -> None:
        before, now = self._plotted.tally, state.tally
        episodes, moves, seconds = (
            now.episodes - before.episodes,
            now.moves - before.moves,
            state.seconds - self._plotted.seconds,
        )
        means = {name: (total - before.counts[name]) / episodes for name, total in now.counts.items()}
        self._journal.record(
            "progress",
            task=self._task.name,
            seconds=state.seconds,
            episodes=now.episodes,
            moves=now.moves,
            rows=state.rows,
            moves_per_second=round(moves / max(seconds, 0.001)),
            per_episode={"moves": moves / episodes, **means},
        )
        self._plotted = state

    def _watch_unseen(self, tally: Tally, last: bool) -> None:
        moves = _own_moves(tally) - _own_moves(self._window)
        full = moves >= _WINDOW_MOVES
        if full or (moves and self._window.moves == 0):
            self.unseen_share = (tally.counts["unseen"] - self._window.counts["unseen"]) / moves
        if full:
            self._window = tally
            self._high_windows = self._high_windows + 1 if (self.unseen_share or 0) > _HIGH_UNSEEN_SHARE else 0
        # Every table starts by meeting nothing but new positions, so one window is no verdict unless it is the last.
        if self._high_windows >= (1 if last else 3):
            self._journal.warn(
                f"{self._task.name}: most moves are made in positions that the table has never seen, so it learns "
                "little; an n-tuple table generalises between positions: use --preset default for 2048 and connect4, "
                "or list tuples in a game of your own"
            )


def _own_moves(tally: Tally) -> int:
    """A fixed opponent's moves are not the table's."""
    return tally.moves - tally.counts["rival_moves"]
