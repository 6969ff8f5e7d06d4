"""The gradient of the network's errors on a batch of samples from the replay buffer."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.intrinsics import prefetch
from qarena.core.jit.simd import WIDE, load_wide, multiply_add, store_floats, wide_zeros
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.learning.network.inputs import Inputs
from qarena.learning.network.layer import BIAS, END, HiddenLayer
from qarena.learning.network.layout import Layout
from qarena.learning.network.replay import Replay

CHUNK = 128
"""So many samples go through the layer together."""
_U: Any = np.uint64


@compiled
class Gradient(NamedTuple):
    """It points the way in which the weights should move."""

    sums: np.ndarray
    """Laid out as the weights are."""
    touched: np.ndarray
    """Whether each row of `sums` holds anything."""
    counts: np.ndarray
    """How many of the samples have each row as an input."""
    inputs: Inputs
    players: int
    heads: int
    """How many of a sample's heads have targets of their own. In a zero-sum game the second mirrors the first."""
    images: np.ndarray
    """For each symmetry, the row that each row of a cell turns into."""
    rows: np.ndarray
    """A list of inputs for each sample of a chunk."""
    slots: np.ndarray
    """Where each of them lies in the replay buffer."""
    hidden_sums: np.ndarray
    """By block, sample and unit."""
    errors: np.ndarray

    def add_batch(self, layer: HiddenLayer, replay: Replay, size: int, random: Random) -> float:
        """Adds samples that are drawn at random, each in a random symmetry. Returns the sum of their |errors|."""
        total = 0.0
        for done in range(0, size, CHUNK):
            count = min(size - done, CHUNK)
            self.draw(replay, count, random)
            total += self.forward(layer, replay, count)
            self.backward(layer, replay, count)
        return total

    def draw(self, replay: Replay, count: int, random: Random) -> None:
        latest, window, at = replay.added[0] - 1, min(replay.added[0], replay.window), 0
        for i in range(count):
            self.slots[i] = slot = latest - random.below(window) & len(replay.samples) - 1
            prefetch(replay.samples, slot)
            prefetch(replay.rows, slot * replay.rows.shape[1])
        for slot in self.slots[:count]:
            sample, image = replay.samples[slot], self.images[_U(random.below(len(self.images)))]
            self.rows[_U(at)] = sample["action_row"]
            at += sample["action_row"] != END
            rows, cells = self.rows[at:], replay.rows[slot]
            for i in range(sample["count"]):
                rows[_U(i)] = image[cells[_U(i)]]
            at += self.inputs.add_tuples(rows, sample["count"] + 0) + 1
        for row in self.rows[:at]:
            self.touched[row], self.counts[row] = True, self.counts[row] + (row != END)

    def forward(self, layer: HiddenLayer, replay: Replay, count: int) -> float:
        """Fills in `hidden_sums` and `errors`."""
        for first in range(0, layer.width, WIDE):
            at = 0
            for i in range(count):
                sums, at = layer.plus(layer.block(BIAS, first), 1.0, self.rows, at, first)
                store_floats(self.hidden_sums, first * CHUNK + i * WIDE, sums)
                hidden, head = layer.activation(sums), replay.samples[self.slots[i]]["head"]
                for seat in range(self.heads):
                    layer.add_to_output(i * self.heads + seat, hidden, head + seat, first)
        total = 0.0
        for i in range(count):
            sample = replay.samples[self.slots[i]]
            for seat in range(self.heads):
                player = sample["first_player"] + seat
                target = sample["targets"][player - self.players * (player >= self.players)]
                self.errors[i, seat] = error = layer.link.error(layer.take_output(i * self.heads + seat), target)
                total, self.touched[sample["head"] + seat] = total + abs(error), True
        return total / self.heads

    def backward(self, layer: HiddenLayer, replay: Replay, count: int) -> None:
        for first in range(0, layer.width, WIDE):
            at = 0
            for i in range(count):
                sums, back = load_wide(self.hidden_sums, first * CHUNK + i * WIDE), wide_zeros()
                hidden, head = layer.activation(sums), replay.samples[self.slots[i]]["head"]
                for seat in range(self.heads):
                    back = multiply_add(layer.block(head + seat, first), self.errors[i, seat], back)
                    self.add_block(layer, head + seat, first, hidden * self.errors[i, seat])
                back = back * layer.derivative(sums)
                while self.rows[_U(at)] != END:
                    self.add_block(layer, self.rows[_U(at)], first, back)
                    at += 1
                self.add_block(layer, BIAS, first, back)
                at += 1

    def add_block(self, layer: HiddenLayer, row: int, first: int, block: Any) -> None:
        at = layer.place(row, first)
        store_floats(self.sums, at, load_wide(self.sums, at) + block)


def new_gradient(layout: Layout) -> Gradient:
    turns = layout.rules.turns
    return Gradient(
        reserve(layout.rows * layout.most_blocks * WIDE, np.float32, huge_pages=False),
        np.zeros(layout.rows, np.bool_),
        np.zeros(layout.rows, np.int32),
        layout.inputs(),
        turns.players,
        1 if turns.zero_sum else turns.players,
        layout.images(),
        np.zeros(CHUNK * (layout.most_inputs + 1), np.uint16),
        np.zeros(CHUNK, np.uint64),
        reserve(CHUNK * layout.most_blocks * WIDE, np.float32, huge_pages=False),
        np.zeros((CHUNK, turns.players), np.float32),
    )
