"""The counters that the store commits together with a table's changes."""

from collections import Counter
from dataclasses import dataclass, field

_MEAN = "mean."
_UNIT, _LARGEST = 10_000, 1e5
"""The store adds 64-bit integers, so a mean is kept as a sum over episodes in fixed point, and is capped so
that the sum lasts for 9 billion episodes."""


@dataclass(frozen=True)
class TrainStats:
    """What a stretch of training did."""

    episodes: int = 0
    moves: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    """Further sums that an algorithm keeps, such as `score`, `unseen` (moves made in positions met for the first time),
    `new_rows` (rows that were new to a worker) and `refused` (rows that were not added because the table is at its
    cap). The sums behind `means` are among them, so that the store needs to know only one kind of counter."""

    @property
    def totals(self) -> dict[str, int]:
        """The counts that a person can read as they are."""
        return {name: count for name, count in self.counts.items() if not name.startswith(_MEAN)}

    @property
    def means(self) -> dict[str, float]:
        """What `with_means` was given, averaged over the episodes."""
        sums = {name.removeprefix(_MEAN): count for name, count in self.counts.items() if name.startswith(_MEAN)}
        return {name: total / _UNIT / self.episodes for name, total in sums.items()} if self.episodes else {}

    def with_means(self, **means: float) -> "TrainStats":
        """Adds figures that held on average during these episodes, such as `td_error`, `learning_rate` or `epsilon`."""
        capped = {name: mean if abs(mean) < _LARGEST else _LARGEST for name, mean in means.items()}
        sums = {_MEAN + name: round(mean * _UNIT * self.episodes) for name, mean in capped.items()}
        return self + TrainStats(counts=Counter(sums))

    def __sub__(self, earlier: "TrainStats") -> "TrainStats":
        counts = Counter(self.counts)
        counts.subtract(earlier.counts)
        return TrainStats(self.episodes - earlier.episodes, self.moves - earlier.moves, counts)

    def __add__(self, other: "TrainStats") -> "TrainStats":
        counts = Counter(self.counts)
        counts.update(other.counts)
        return TrainStats(self.episodes + other.episodes, self.moves + other.moves, counts)
