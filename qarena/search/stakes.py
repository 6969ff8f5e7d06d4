"""How a game pays: what its `Facts` declare and, for the rest, what random games show."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.rules import Rules
from qarena.search.policy import SOONER
from qarena.search.rollouts import play_randomly, rollout_for

PROOF_MARGIN = 1e-6
"""In a game that is won or lost, a timed search keeps the table's estimates this far from a win and from a loss. So a
proved win comes before any estimate, and a proved loss after."""
_SAMPLE_GAMES, _SAMPLE_CALLS = 200, 10


class WrongStakes(Exception):
    """A search has met a payment that random games did not show, and that its `Stakes` rule out."""


class Stakes(NamedTuple):
    """The defaults claim nothing. Make one with `stakes_of`."""

    opposed: bool = False
    """Whether the game is for two, and what one gains the other loses."""
    even: float = 0.0
    """Half of what two opposed players get together."""
    at_end: bool = False
    """Whether the game pays only with its last move."""
    low: float = -np.inf
    high: float = np.inf
    """The range of a player's return. Good play may well go beyond what random games have shown."""
    win_or_lose: bool = False
    """Whether several players are paid only at the end, from a loss between -1 and 0 up to a win of 1."""

    def haste(self) -> float:
        """The share by which each move shrinks a value, so that wins are hastened and losses put off.

        It is smaller where values can be large, so that it does not show in their six decimals.
        """
        return SOONER if self.win_or_lose else SOONER / 100


_known: WeakKeyDictionary[Rules, Stakes] = WeakKeyDictionary()


def stakes_of(rules: Rules) -> Stakes:
    """It compiles and plays nothing for a game that declares all of it."""
    if rules not in _known:
        facts, zero_sum = rules.facts, rules.turns.zero_sum
        returns, at_end, total = facts.returns, facts.pays_at_end, 0.0 if zero_sum else facts.constant_sum
        if returns is None or at_end is None or (total is None and at_end and facts.players == 2):
            seen, paid_at_end = _random_returns(rules)
            returns, at_end = returns or (seen.min(), seen.max()), paid_at_end if at_end is None else at_end
            total = seen[0].sum() if total is None and np.ptp(seen.sum(axis=1)) < 1e-12 else total
        low, high = map(float, returns)
        opposed = zero_sum or (facts.players == 2 and at_end and total is not None)
        win_or_lose = facts.players > 1 and at_end and high == 1 and -1 <= low <= 0
        _known[rules] = Stakes(opposed, float(total or 0) / 2 if opposed else 0.0, at_end, low, high, win_or_lose)
    return _known[rules]


def _random_returns(rules: Rules) -> tuple[np.ndarray, bool]:
    """Each player's return in each game, and whether only last moves paid. Unfinished games count if all are so."""
    rollout, finished, cut_off = rollout_for(rules, seeded(0)), list[np.ndarray](), list[np.ndarray]()
    with Watch(rules.facts.name, rollout.counts):
        for _ in range(_SAMPLE_GAMES):
            rollout.returns[:], state = 0, rules.start(rollout.random)
            ended = rules.legal(state) and play_randomly(rules.game, rollout, state, 0)
            (finished if ended else cut_off).append(rollout.returns.copy())
            if rollout.counts[0] > _SAMPLE_CALLS * rules.definition.moves_per_call:
                break
    return np.array(finished or cut_off), bool(finished) and not rollout.counts[1]
