"""The class that an algorithm inherits from, and the ways of choosing that it can call."""

from typing import ClassVar

import numpy as np

from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.learning.kit.columns import Visits
from qarena.learning.kit.episode import Step
from qarena.search.policy import softmax_draw


class TabularAlgorithm:
    """A way of learning a table with a row for each position and action.

    A subclass lists its columns, its settings and any memory of a worker's own as class attributes, and writes
    `update`. Numba compiles its methods.
    """

    plays_by: ClassVar[str | tuple[str, ...]] = ()
    """The column that values a move, or several whose mean does. By default it is the first column."""

    epsilon: float
    """The value in force, which follows the run's schedule."""
    learning_rate: float
    """The value in force, which follows the run's schedule."""
    random: Random
    visits: Visits

    def choose(self, rows: np.ndarray, values: np.ndarray) -> int:
        """The place in `rows` of the move to play. `values` has the value of each, and may be overwritten."""
        if self.random.uniform() < self.epsilon:
            return self.random.below(len(rows))
        return argmax(values, self.random)

    def update(self, step: Step) -> None:
        """Learns from a move, once the move after it has been chosen."""
        raise NotImplementedError


@inline
def argmax(values: np.ndarray, random: Random) -> int:
    """The place of the highest value, with ties broken at random."""
    highest, ties = -np.inf, 0
    for i in range(len(values)):
        highest = values[i] if values[i] > highest else highest
    for i in range(len(values)):
        ties += values[i] == highest
    # Ties are common in a table, so one number is drawn for all of them, and no branch depends on a value.
    left, place = random.below(ties), 0
    for i in range(len(values)):
        left -= values[i] == highest
        place += left >= 0
    return min(place, len(values) - 1)


@inline
def sample_softmax(values: np.ndarray, temperature: float, random: Random) -> int:
    """A place, drawn with a probability in proportion to exp(value / temperature)."""
    return softmax_draw(values, len(values), temperature, random)
