"""The exact episode counts at which a task is evaluated or checkpointed.

The store lets workers reserve episodes only up to a limit. The coordinator sets that limit to the next milestone, and
raises it once the table at exactly that count has been dealt with.
"""

from typing import NamedTuple


class Milestones(NamedTuple):
    evaluate_every: int | None
    checkpoint_every: int | None

    def limit_after(self, episodes: int, budget: int | None) -> int | None:
        """Returns the first milestone beyond `episodes`, or the budget if that comes sooner."""
        limits = [(episodes // every + 1) * every for every in self if every]
        return min([*limits, budget] if budget else limits, default=None)

    def evaluates_at(self, episodes: int) -> bool:
        return bool(self.evaluate_every and episodes % self.evaluate_every == 0)

    def checkpoints_at(self, episodes: int) -> bool:
        return bool(self.checkpoint_every and episodes % self.checkpoint_every == 0)
