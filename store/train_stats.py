"""The counters that the store commits together with a table's changes."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TrainStats:
    """What a stretch of training did."""

    episodes: int = 0
    moves: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    """Further sums that an algorithm keeps, such as `score`, `unseen` (moves made in positions met for the first time)
    and `refused` (rows that were not added because the table is at its cap)."""

    def __add__(self, other: "TrainStats") -> "TrainStats":
        counts = Counter(self.counts)
        counts.update(other.counts)
        return TrainStats(self.episodes + other.episodes, self.moves + other.moves, counts)
