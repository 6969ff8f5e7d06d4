"""The gradient of the network's errors on a batch of samples from the replay buffer."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.intrinsics import prefetch
from qarena.core.jit.simd import WIDE, load_wide, multiply_add, store_floats, wide_zeros
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.learning.network.inputs import Inputs
from qarena.learning.network.layer import BIAS, HiddenLayer
from qarena.learning.network.layout import Layout
from qarena.learning.network.replay import Replay

_U: Any = np.uint64


@compiled
class Gradient(NamedTuple):
    """It points the way in which the weights should move."""

    sums: np.ndarray
    """Laid out as the weights are."""
    touched: np.ndarray
    """Whether each row of `sums` holds anything."""
    inputs: Inputs
    players: int
    heads: int
    """How many of a sample's heads have targets of their own. In a zero-sum game the second mirrors the first."""
    images: np.ndarray
    """For each symmetry, the row that each row of a cell turns into."""
    rows: np.ndarray
    errors: np.ndarray

    def add_batch(self, layer: HiddenLayer, replay: Replay, size: int, random: Random) -> float:
        """Adds samples that are drawn at random, each in a random symmetry. Returns the sum of their |errors|."""
        filled, total = min(replay.added[0], len(replay.samples)), 0.0
        following = random.below(filled)
        for _ in range(size):
            slot, following = following, random.below(filled)
            prefetch(replay.samples, following)
            prefetch(replay.rows, following * replay.rows.shape[1])
            sample, image = replay.samples[slot], self.images[random.below(len(self.images))]
            for i in range(sample["count"]):
                self.rows[_U(i)] = image[_U(replay.rows[_U(slot), _U(i)])]
            count = self.inputs.add_tuples(self.rows, sample["count"] + 0)
            self.rows[_U(count)] = sample["action_row"]
            total += self.add(layer, sample, count + (sample["action_row"] > 0))
        return total

    def add(self, layer: HiddenLayer, sample: Any, count: int) -> float:
        """Adds one sample, whose inputs are the first `count` of `rows`."""
        head, total = sample["head"], 0.0
        layer.accumulate(self.rows, count)
        for seat in range(self.heads):
            player = sample["first_player"] + seat
            target = sample["targets"][player - self.players * (player >= self.players)]
            self.errors[seat] = layer.link.error(layer.output(head + seat), target)
            total += abs(self.errors[seat])
        for first in range(0, layer.width, WIDE):
            sums, back = load_wide(layer.sums, first), wide_zeros()
            hidden = layer.activation(sums)
            for seat in range(self.heads):
                back = multiply_add(layer.block(head + seat, first), self.errors[seat], back)
                self.add_block(layer, head + seat, first, hidden * self.errors[seat])
            back = back * layer.derivative(sums)
            self.add_block(layer, BIAS, first, back)
            for i in range(count):
                self.add_block(layer, self.rows[_U(i)], first, back)
        return total / self.heads

    def add_block(self, layer: HiddenLayer, row: int, first: int, block: Any) -> None:
        at, self.touched[_U(row)] = layer.place(row, first), True
        store_floats(self.sums, at, load_wide(self.sums, at) + block)


def new_gradient(layout: Layout) -> Gradient:
    turns = layout.rules.turns
    return Gradient(
        reserve(layout.rows * layout.most_blocks * WIDE, np.float32, huge_pages=False),
        np.zeros(layout.rows, np.bool_),
        layout.inputs(),
        turns.players,
        1 if turns.zero_sum else turns.players,
        layout.images(),
        np.zeros(layout.most_inputs, np.uint16),
        np.zeros(turns.players, np.float32),
    )
