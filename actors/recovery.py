"""Puts a task's table into Redis at the start of a session, and again after Redis has lost it."""

import time
from contextlib import nullcontext

from qarena.actors.event_log import EventLog
from qarena.store.disk.checkpoints import Checkpoints
from qarena.store.redis.table_manager import TableManager


def load_table(
    manager: TableManager, checkpoints: Checkpoints, events: EventLog, generation: str | None, last_episodes: int
) -> int | None:
    """Goes on from Redis if it still holds `generation`, and otherwise restores the latest checkpoint.

    `generation` is None after a loss. `last_episodes` is what the run's status last showed, and tells whether a
    restore loses any play. Returns the episodes of the latest checkpoint, if there is one.
    """
    with events.listening():
        checkpoint = checkpoints.latest()
    with checkpoint or nullcontext():
        saved = checkpoint.stats.episodes if checkpoint else None
        state = manager.table.state() if manager.take_over() else None
        if state and state.generation == generation and state.stats.episodes >= (saved or 0):
            manager.revoke_all()
            manager.merge_remaining()
            return saved
        manager.restore(checkpoint)
    if generation is None or last_episodes > (saved or 0):
        origin = f"checkpoint {checkpoint.number}" if checkpoint else "nothing, as it had no checkpoint yet"
        events.warn(f"{manager.table.task} was restored from {origin}, at {time.strftime('%X')}")
    return saved
