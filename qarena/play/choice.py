"""From the values of moves to a move: the options of play, and the one chooser that follows them."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from numbers import Real
from operator import add
from typing import NamedTuple, Self

from qarena.core.errors import InputError
from qarena.core.random import Random
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.levels import Calibration, level_name, temperature_of
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits
from qarena.tables.strategy_table import at_temperature

Analyse = Callable[[State, Limits, bool], Analysis]
"""Values the moves of a position. If it is given True, only the best one's value need be right."""


class PlayOptions(NamedTuple):
    """How a table plays. With nothing set, it plays its highest value."""

    depth: int | None = None
    time: str | float | None = None
    temperature: float = 0.0
    level: str | None = None
    bare: bool = False

    @property
    def searches(self) -> bool:
        return self.time is not None or (self.depth or 1) > 1

    def checked(self) -> Self:
        Limits.of(self.depth, self.time)
        if not (isinstance(self.temperature, Real) and 0 <= self.temperature < math.inf):
            raise InputError(f"the temperature must be a number, 0 or more, not {self.temperature!r}")
        if self.level is not None and level_name(self.level) and (self.searches or self.temperature or self.bare):
            others = ":bare" if self.bare else "a depth, a time or a temperature"
            raise InputError(f"a level sets how its table plays: give it without {others}")
        if self.bare and self.searches:
            raise InputError(":bare plays by the table alone: give it without a depth or time")
        return self

    def describe(self) -> str:
        given = [f"{key} {value}" for key, value in self._asdict().items() if value and key != "bare"]
        return ", ".join(given + ["bare"] * self.bare) or "depth 1"


GREEDY = PlayOptions()


class MoveChooser:
    """Plays the best move, or at a temperature draws one in proportion to exp(q / temperature).

    A mixed strategy is drawn from as it stands, with random moves added by its temperature.
    `search.policy.Policy` follows the same rule in kernels, where nothing is searched.
    """

    def __init__(
        self,
        rules: Rules,
        analyse: Analyse,
        options: PlayOptions = GREEDY,
        calibration: Calibration | None = None,
        shares_ties: bool = True,
    ) -> None:
        """Unless it `shares_ties`, it plays the first of several best moves."""
        self._rules, self._analyse, self._shares_ties = rules, analyse, shares_ties
        self._limits, self._at_a_level = Limits.of(options.depth, options.time), options.level is not None
        self.temperature = temperature_of(calibration, options.level) if self._at_a_level else options.temperature

    def __call__(self, state: State, random: Random) -> int:
        actions, probabilities = zip(*self.probabilities(state).items(), strict=True)
        totals = list(accumulate(probabilities))
        return actions[bisect(totals, random.uniform() * totals[-1])]

    def probabilities(self, state: State) -> dict[int, float]:
        """The probability of each legal action, in a position that has some."""
        found = self._analyse(state, self._limits, not self.temperature)
        top = found.scores[best := found.best()]
        weights: Sequence[float]
        if found.probabilities:
            weights = [at_temperature(one, 1 / len(found.actions), self.temperature) for one in found.probabilities]
        elif self.temperature:
            wins = [self._at_a_level and self._wins(state, one, one == found.actions[best]) for one in found.actions]
            weights = (
                wins if any(wins) else [math.exp((q - top) / self.temperature) if q < top else 1 for q in found.scores]
            )
        elif self._shares_ties and not found.variation:  # A timed search leaves bounds, which only look like ties.
            weights = [q == top for q in found.scores]
        else:
            weights = [at == best for at in range(len(found.actions))]
        total = sum(weights)
        return {action: weight / total for action, weight in zip(found.actions, weights, strict=True)}

    def rate(self, state: State) -> tuple[list[int], list[float]]:
        found = self._analyse(state, self._limits, False)
        return found.actions, found.scores

    def _wins(self, state: State, action: int, is_best: bool) -> bool:
        """Whether the move wins at once. A lone player has nobody to beat: its win is a best move that ends play."""
        rules, (after, reward) = self._rules, self._rules.play(state, action)
        if rules.has_views or rules.legal(after):  # Only the hidden cards could tell.
            return False
        paid = list(map(add, rules.rewards(mover := rules.mover(state), reward), rules.payoffs(after)))
        return paid.pop(mover) > max(paid) if len(paid) > 1 else is_best
