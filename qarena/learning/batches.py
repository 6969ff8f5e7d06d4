"""The loop round a kernel that trains an exact table: it plays in batches, and looks at the clock between them."""

import time
from abc import ABC, abstractmethod
from typing import Any

from qarena.games.rules import Rules
from qarena.learning.algorithm import Progress
from qarena.learning.episodes import EpisodeScheduler
from qarena.store.train_stats import TrainStats

_CHANGES_PER_SYNC = 2_000_000


class BatchedLearner(ABC):
    def __init__(self, rules: Rules, table: Any, scheduler: EpisodeScheduler) -> None:
        """`table` is a `Replica` that counts its `changed` rows. This plays no episodes to compile, so call it last."""
        self.table, self._scheduler = table, scheduler
        self._batch, self._moves_per_call = 1, rules.definition.moves_per_call
        scheduler.follow(Progress())
        self._play(0)
        scheduler.forget_pool()

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        deadline, stats = time.monotonic() + seconds, TrainStats()
        self._scheduler.follow(progress)
        while stats.episodes < episodes:
            stats += self._play(min(self._batch, episodes - stats.episodes))
            self._batch = self._moves_per_call * stats.episodes // max(stats.moves, stats.episodes) + 1
            if time.monotonic() >= deadline or self.table.changed >= _CHANGES_PER_SYNC:
                break
        return stats

    @abstractmethod
    def _play(self, episodes: int) -> TrainStats:
        """Plays that many episodes, or fewer, and tells the scheduler."""
