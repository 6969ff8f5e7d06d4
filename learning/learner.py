"""What a worker needs of a learner, whatever its game and table."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

from qarena.learning.rows import Replica


@dataclass(frozen=True)
class Progress:
    """Where the whole run stands, so that schedules follow the run and not one worker."""

    episodes: int = 0
    """Committed by all workers."""
    worker: int = 0
    """This worker's place among the task's `workers`, from 0."""
    workers: int = 1
    checkpoints: int = 0


@dataclass(frozen=True)
class Tally:
    """What one round of training did. The store adds it to the task's counters with the round's changes."""

    episodes: int = 0
    moves: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    """Further integer sums: `score`, `wins`, `unseen` (moves made in positions met for the first time),
    `refused` (rows not added because the table is at its cap)."""

    def __add__(self, other: "Tally") -> "Tally":
        counts = Counter(self.counts)
        counts.update(other.counts)
        return Tally(self.episodes + other.episodes, self.moves + other.moves, counts)


class Learner(Protocol):
    @property
    def table(self) -> Replica: ...

    @property
    def settled(self) -> bool:
        """Whether there is nothing left to learn. `train` plays on regardless."""

    def train(self, episodes: int, seconds: float, progress: Progress) -> Tally:
        """Plays whole episodes until it has played `episodes`, `seconds` have passed, or a sync cannot wait.

        It plays at least one unless `episodes` is 0. It may be called several times between two syncs, and does not
        hold the GIL. With one thread and infinite `seconds`, the result depends only on the seed and the calls.
        """
