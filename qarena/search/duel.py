"""What the two alpha-beta searches share: negamax values for any turn order, and killer moves."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline
from qarena.games.contract import Game, State
from qarena.games.turns import Turns
from qarena.search.budget import SearchBudget

_KILLER_SLOTS = 256


@compiled
class Duel(NamedTuple):
    """Two opposed players. Values are counted from `even`, so that each player's is the negative of the other's."""

    turns: Turns
    discount: float
    even: float

    def factor(self, game: Game, after: State, mover: int, ply: int) -> float:
        """What a point to the next mover is worth to `mover`, who made the afterstate at `ply`."""
        return self.discount if self.turns.mover(game, after, ply + 1) == mover else -self.discount

    def known_value(
        self, game: Game, budget: SearchBudget, after: State, mover: int, reward: float
    ) -> tuple[bool, float]:
        """Whether the afterstate's value to `mover` is known without search, and that value."""
        known, value = self.turns.known_value(game, after, mover, mover, self.discount)
        if self.turns.names_mover and not self.turns.zero_sum:
            surplus = reward + value + self.turns.payoff(game, after, 1 - mover) - 2 * self.even if known else reward
            if abs(surplus) > 1e-9:
                budget.refute_stakes()
        return known, value - self.even


@compiled
class Killers(NamedTuple):
    """Killer-move heuristic: a move that caused a cut-off is tried first in sibling nodes."""

    times: np.ndarray
    """For each side, the time of each action's last cut-off, and then the clock."""

    def priority(self, side: int, action: int) -> int:
        return self.times[side, action % _KILLER_SLOTS]

    def note_cutoff(self, side: int, action: int) -> None:
        self.times[side, _KILLER_SLOTS] += 1
        self.times[side, action % _KILLER_SLOTS] = self.times[side, _KILLER_SLOTS]


def new_killers() -> Killers:
    return Killers(np.zeros((2, _KILLER_SLOTS + 1), np.int64))


@inline
def window(low: float, high: float, reward: float, factor: float) -> tuple[float, float]:
    """The bounds on the next mover's value that put `reward + factor * value` between `low` and `high`."""
    one, other = (low - reward) / factor, (high - reward) / factor
    return (one, other) if factor > 0 else (other, one)
