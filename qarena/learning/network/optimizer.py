"""RMSprop, along directions that may span several rows of weights. A row that no sample touched is left alone.

Inputs are never negative, so steps on a position's many rows would add up to one large shift of every position's sums.
Each direction therefore moves the bias back by its mean input in the batch, as if the inputs had been centred.
There is no weight decay: it helps a little with the first 100,000 positions, and then leaves the network far weaker.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.core.jit.simd import WIDE, load_wide, multiply_add, square_roots, store_floats, wide_zeros
from qarena.core.random import Random
from qarena.learning.network.gradient import Gradient
from qarena.learning.network.layer import BIAS, HiddenLayer
from qarena.learning.network.replay import Replay

_F: Any = np.float32
_TINY = 1e-18
"""Keeps the mean squares of an idle unit above the subnormal numbers, which are very slow."""
_FORGETTING, _EPSILON, _WARM_UP_STEPS = 0.005, 0.001, 20


class Directions(NamedTuple):
    """Direction d is the sum of `rows[i]` times `shares[i]`, for i from `starts[d]` up to `starts[d + 1]`."""

    starts: np.ndarray
    rows: np.ndarray
    shares: np.ndarray
    rates: np.ndarray
    """What the learning rate is multiplied by, for each direction."""


@compiled
class RMSProp(NamedTuple):
    directions: Directions
    steps: np.ndarray
    """How many steps each direction has taken."""
    squares: np.ndarray
    shift: np.ndarray
    """What a step adds to the mean position's sums. It reaches the bias at once, since threads compete for that row."""

    def step(self, layer: HiddenLayer, gradient: Gradient, size: int, learning_rate: float) -> None:
        """Moves the weights, and clears the gradient."""
        starts, rows, shares, rates = self.directions
        for direction in range(len(rates)):
            touched, inputs = False, 0.0
            for i in range(starts[direction], starts[direction + 1]):
                touched |= gradient.touched[rows[i]]
                inputs += gradient.counts[rows[i]] * shares[i]
            if touched:
                self.steps[direction] += 1
                self.move(layer, gradient, direction, inputs / size, learning_rate * rates[direction])
        for first in range(0, layer.width, WIDE):
            bias = layer.block(BIAS, first) - load_wide(self.shift, first)
            store_floats(layer.weights, layer.place(BIAS, first), bias)
            store_floats(self.shift, first, wide_zeros())
        for row in range(len(gradient.touched)):
            if gradient.touched[row]:
                gradient.touched[row], gradient.counts[row] = False, 0
                for first in range(0, layer.width, WIDE):
                    store_floats(gradient.sums, layer.place(row, first), wide_zeros())

    def move(self, layer: HiddenLayer, gradient: Gradient, direction: int, mean: float, rate: float) -> None:
        (starts, rows, shares, rates), steps = self.directions, self.steps[direction]
        # At first the mean is a plain one and the rate warms up, so that a worker may start on a trained table.
        fresh, rate = max(_FORGETTING, 1 / steps), rate * min(1.0, steps / _WARM_UP_STEPS)
        for first in range(0, layer.width, WIDE):
            slope = load_wide(gradient.sums, layer.place(BIAS, first)) * -mean
            at = first * len(rates) + direction * WIDE
            for i in range(starts[direction], starts[direction + 1]):
                if gradient.touched[rows[i]]:
                    slope = multiply_add(load_wide(gradient.sums, layer.place(rows[i], first)), shares[i], slope)
            square = load_wide(self.squares, at)
            square = multiply_add(slope * slope - square, fresh, square + _TINY)
            store_floats(self.squares, at, square)
            step = slope * rate / (square_roots(square) + _EPSILON)
            store_floats(self.shift, first, multiply_add(step, mean, load_wide(self.shift, first)))
            for i in range(starts[direction], starts[direction + 1]):
                moved = multiply_add(step, shares[i], layer.block(rows[i], first))
                store_floats(layer.weights, layer.place(rows[i], first), moved)


@kernel
def learn(
    layer: HiddenLayer,
    gradient: Gradient,
    optimizer: RMSProp,
    replay: Replay,
    batches: int,
    size: int,
    learning_rate: float,
    random: Random,
) -> float:
    """Takes a step for each batch, and returns the mean |error|."""
    errors = 0.0
    for _ in range(batches):
        errors += gradient.add_batch(layer, replay, size, random)
        optimizer.step(layer, gradient, size, learning_rate)
    return errors / max(batches * size, 1)


@kernel
def blend(average: np.ndarray, weights: np.ndarray, share: float) -> None:
    for i in range(len(average)):
        average[i] += _F(share) * (weights[i] - average[i])
