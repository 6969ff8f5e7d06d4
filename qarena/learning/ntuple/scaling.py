"""How the step and the damping follow the number of replicas that are merged in each round.

Averaging a row over N replicas divides the variance of its change by N. As in large-batch training, the lower noise
is spent on larger steps: weights that have settled move faster, and new ones move as they would on a lone worker.
"""

import math
from typing import NamedTuple

from qarena.learning.ntuple.recipe import NTupleRecipe

_CUBIC_FLOOR = 0.067
"""With this floor the cubic follows exp(2.7 (x - 1)), which Thill found best for two players, and costs far less."""
_BOOST_AT_8, _MOST_BOOST = 3.0, 4.0
"""With a greater boost, a worker's own play suffers from the noise of its steps before they are averaged."""
_DAMPING_AT_8 = 3.0
"""At 8 replicas, the recipe's damping is multiplied by this."""


class StepShape(NamedTuple):
    """A weight of coherence x gets floor + linear x + cubic x^3 times the learning rate, which is 1 at x = 1."""

    floor: float
    linear: float
    cubic: float


def step_shape(recipe: NTupleRecipe, replicas: int, backoff: float) -> StepShape:
    full = min(1 + (_BOOST_AT_8 - 1) * math.log(replicas, 8), _MOST_BOOST)
    boost = 1 + (full - 1) / backoff
    match recipe.coherence:
        case "linear":
            return StepShape(0.0, boost, 1 - boost)
        case "cubic":
            return StepShape(_CUBIC_FLOOR * boost, 0.0, 1 - _CUBIC_FLOOR * boost)
    return StepShape(boost, 0.0, 0.0)


def td_lambda(recipe: NTupleRecipe, replicas: int) -> float:
    """A longer trace carries a result further back in each round, and averaging pays for its greater variance."""
    if recipe.shared_td_lambda is None:
        return recipe.td_lambda
    return recipe.td_lambda + (recipe.shared_td_lambda - recipe.td_lambda) * min(math.log(replicas, 8), 1)


def restarts_after(recipe: NTupleRecipe, replicas: int) -> float:
    """A style of play takes some rounds to settle, however many replicas play them, so many replicas wait longer."""
    return recipe.restarts_after * max(replicas / 8, 1)


def damping(recipe: NTupleRecipe, replicas: int, backoff: float) -> float:
    """The more replicas correct one error at once, the sooner a row must count as learned anew."""
    return recipe.damping * _DAMPING_AT_8 * math.sqrt(replicas / 8) * backoff
