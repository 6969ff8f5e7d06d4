"""When a task's checkpoints are written, and which of them are kept."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from qarena.actors.event_log import EventLog
from qarena.core.clock import Clock, awake_time
from qarena.runs.job import RunSettings
from qarena.store.disk.checkpoints import Checkpoints
from qarena.store.redis.table_manager import TableManager

_FIRST_CHECKPOINT_SECONDS = 10.0
_MOST_SPARED = 2
"""These are the champion and the checkpoint that is being rated."""


class Checkpointer:
    def __init__(
        self,
        manager: TableManager,
        checkpoints: Checkpoints,
        settings: RunSettings,
        events: EventLog,
        clock: Clock = awake_time,
    ) -> None:
        self._manager, self._checkpoints, self._settings = manager, checkpoints, settings
        self._events, self._clock = events, clock
        self._every = settings.checkpoint_every or math.inf
        self._due_at: float | None = None
        self.kept = checkpoints.numbers()
        self.saved_episodes: int | None = None
        """These are the episodes in the checkpoint that the table was last loaded from or written to."""

    @property
    def latest(self) -> int | None:
        return max(self.kept, default=None)

    @property
    def started(self) -> bool:
        return self._due_at is not None

    def start(self) -> None:
        """Starts the schedule, unless it is running. The first checkpoint comes early, so that little is at risk."""
        if self._due_at is None:
            first = _FIRST_CHECKPOINT_SECONDS if self._settings.checkpoint_every else math.inf
            self._due_at = self._clock() + min(self._every, first)

    def is_due(self, episodes: int) -> bool:
        return self._due_at is not None and self._clock() >= self._due_at and episodes != (self.saved_episodes or 0)

    def save(self, notes: Mapping[str, Any], spared: Callable[[], Collection[int | None]]) -> None:
        """Writes a checkpoint, and then deletes the old ones except for those that `spared` names."""
        if self.started:
            self._due_at = self._clock() + self._every
        numbers, keep = self._checkpoints.numbers(), self._settings.keep_checkpoints
        if len(numbers) >= keep + _MOST_SPARED:  # The one that is about to go makes room first.
            self._checkpoints.retain(keep - 1, spared())
        number, task = max(numbers, default=0) + 1, self._manager.table.task
        state = self._manager.checkpoint(self._checkpoints, number, notes)
        self.saved_episodes = state.stats.episodes
        figures = {"seconds": state.seconds, "episodes": state.stats.episodes, "rows": state.rows}
        self._events.record("checkpoint", task=task, checkpoint=number, **figures)
        self._events.log("checkpoint", f"{task}: checkpoint {number}, at {state.stats.episodes:,} episodes")
        self._checkpoints.retain(keep, spared())
        self.kept = self._checkpoints.numbers()
