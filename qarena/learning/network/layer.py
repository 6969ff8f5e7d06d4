"""The network's arithmetic. All weights are rows as wide as the hidden layer.

    sums   = the bias row + one row for what each input holds
    hidden = max(sums, 0) ** 2 + sums / 10
    value  = link(hidden . a head's row)

Squaring makes each unit a product of pairs of inputs, which a game's patterns mostly are. The linear term keeps a unit
from dying. The weights lie in blocks of 64 units, each with all rows, so the layer can widen without moving any.
Many positions are worked through one block at a time, whose rows then stay in the processor's nearest cache.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.simd import (
    LANES,
    WIDE,
    add_products,
    at_least,
    lane_zeros,
    load_lanes,
    load_wide,
    store_floats,
    sum_of,
)
from qarena.tables.plain_layer import LEAK

BIAS = 0
"""The row that every position has."""
END = BIAS
"""So no list of rows holds it, and it ends each. Several lists lie one after another in one array."""
_F: Any = np.float32
_I: Any = np.int64
_U: Any = np.uint64


@compiled
class Link(NamedTuple):
    """Turns an output into a value in the game's own rewards.

    Where returns are bounded it is a sigmoid, whose slow tails keep won positions apart. Elsewhere it grows as the
    square, so that the same weights can follow scores that rise a hundredfold.
    """

    bounded: bool
    middle: float
    scale: float

    def value(self, output: Any) -> Any:
        shaped = output / np.sqrt(_F(1) + output * output) if self.bounded else output * (_F(1) + np.abs(output))
        return _F(self.middle) + _F(self.scale) * shaped

    def error(self, output: float, target: float) -> float:
        """How far the output should move. It is linear in the target, so a value settles at its targets' mean."""
        error = (target - self.value(output)) / _F(self.scale)
        if self.bounded:
            return error / np.sqrt(_F(1) + output * output)
        return error / (_F(1) + _F(2) * abs(output))


@compiled
class HiddenLayer(NamedTuple):
    weights: np.ndarray
    rows: int
    width: int
    link: Link
    sums: np.ndarray
    """Those of the position that was accumulated last."""
    lanes: np.ndarray
    """The partial sums of several outputs."""

    def place(self, row: int, first: int) -> int:
        """Where a row's block of the units from `first` on begins."""
        return first * self.rows + _I(row) * WIDE

    def block(self, row: int, first: int) -> Any:
        return load_wide(self.weights, self.place(row, first))

    def plus(self, sums: Any, sign: float, rows: np.ndarray, at: int, first: int) -> tuple[Any, int]:
        """Adds or subtracts the list that begins at `rows[at]`. Also returns where the next list begins."""
        while rows[_U(at)] != END:
            sums, at = sums + self.block(rows[_U(at)], first) * sign, at + 1
        return sums, at + 1

    def accumulate(self, rows: np.ndarray) -> None:
        for first in range(0, self.width, WIDE):
            store_floats(self.sums, first, self.plus(self.block(BIAS, first), 1.0, rows, 0, first)[0])

    def output(self, head: int) -> float:
        for first in range(0, self.width, WIDE):
            self.add_to_output(0, self.activation(load_wide(self.sums, first)), head, first)
        return self.take_output(0)

    def outputs_after(self, removed: np.ndarray, added: np.ndarray, heads: np.ndarray, outputs: np.ndarray) -> None:
        """Fills in each output as if the position lost one list of `removed`, and gained one of `added`."""
        for first in range(0, self.width, WIDE):
            before, gone, come = load_wide(self.sums, first), 0, 0
            for i in range(len(outputs)):
                sums, gone = self.plus(before, -1.0, removed, gone, first)
                sums, come = self.plus(sums, 1.0, added, come, first)
                self.add_to_output(i, self.activation(sums), heads[i], first)
        for i in range(len(outputs)):
            outputs[i] = self.take_output(i)

    def add_to_output(self, number: int, hidden: Any, head: int, first: int) -> None:
        at = number * LANES
        store_floats(self.lanes, at, add_products(hidden, self.block(head, first), load_lanes(self.lanes, at)))

    def take_output(self, number: int) -> float:
        """Leaves its partial sums at zero."""
        output = sum_of(load_lanes(self.lanes, number * LANES))
        store_floats(self.lanes, number * LANES, lane_zeros())
        return output

    def activation(self, sums: Any) -> Any:
        return sums * (at_least(sums, 0.0) + LEAK)

    def derivative(self, sums: Any) -> Any:
        return at_least(sums, 0.0) * 2.0 + LEAK
